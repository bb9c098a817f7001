#include "check/target_sizes.hpp"

#include <set>

namespace cuvet {
namespace {

std::set<const Binary*> collect_target_binaries(const Software& software) {
  const Target& target = *software.target;
  const bool is_package = target.artifact && !target.artifact->is_image();
  std::set<const Binary*> binaries;
  for (const std::string& path : is_package ? target.artifact->package_files : Strings()) {
    binaries.insert(target.artifact->file_index->find_binary(path));
  }
  for (const Root& root : software.roots) {
    root.for_each_object([&](const LoadedObject& object, const ObjectUsage& /*use*/) {
      if (object.file.path == target.path) binaries.insert(&object.get_binary());
    });
  }
  std::erase_if(binaries,
                [](const Binary* binary) { return binary == nullptr || !binary->contents; });
  return binaries;
}

}  // namespace

std::vector<TargetSize> compute_target_sizes(const Software& software, std::span<const Gpu> gpus) {
  std::map<std::pair<bool, Arch>, TargetSize> sizes;
  for (const Binary* binary : collect_target_binaries(software)) {
    for (const ModuleGroup& group : binary->contents->code) {
      for (const ImageStatistics& statistics : group.images) {
        TargetSize& size =
            sizes[{statistics.image.kind != ImageKind::cubin, statistics.image.arch}];
        size.target = statistics.image.get_target_name();
        size.bytes += statistics.stored_bytes;
        size.is_used = size.is_used || std::ranges::any_of(gpus, [&](const Gpu& gpu) {
                         return select_image(group, gpu.arch) == &statistics;
                       });
      }
    }
  }
  if (!sizes.empty() && sizes.rbegin()->first.first) sizes.rbegin()->second.is_used = true;
  std::vector<TargetSize> sorted_sizes;
  sorted_sizes.reserve(sizes.size());
  for (auto& [key, size] : sizes) sorted_sizes.push_back(std::move(size));
  return sorted_sizes;
}

}  // namespace cuvet
