#include "resolve/mapped_roots.hpp"

#include <set>

#include "resolve/environment_roots.hpp"

namespace cuvet {

void restrict_to_mapped_files(const ResolveContext& context, RootSet& roots) {
  const Strings& mapped_paths = context.target->mapped_libraries;
  std::erase_if(roots.list, [&](const Root& root) {
    bool is_loaded = false;
    root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
      is_loaded =
          is_loaded || (usage.is_entry_point && contains(mapped_paths, object.get_binary().path));
    });
    return !is_loaded;
  });
  std::set<std::string> covered_paths;
  for (const Root& root : roots.list) {
    for (const LoadedObject& object : root.process.get_objects()) {
      covered_paths.insert(object.get_binary().path);
    }
  }
  // A framework's other extension modules, and the NVIDIA libraries it preloads, belong to its
  // root.
  const auto is_part_of_root = [&](const std::string& path) {
    return std::ranges::any_of(roots.list, [&](const Root& root) {
      return root.framework != nullptr &&
             (is_inside(path, root.path) || find_nvidia_library(path) != nullptr);
    });
  };
  Strings uncovered_paths;
  for (const std::string& path : mapped_paths) {
    if (!covered_paths.contains(path) && !is_part_of_root(path) && !is_driver_library(path)) {
      uncovered_paths.push_back(path);
    }
  }
  context.files->prefetch_binaries(uncovered_paths);
  std::erase_if(uncovered_paths, [&](const std::string& path) {
    const Binary* binary = context.files->find_binary(path);
    return binary == nullptr || binary->format != BinaryFormat::library || !uses_cuda(*binary);
  });
  if (!uncovered_paths.empty()) {
    add_file_roots(context, uncovered_paths, import_base_frameworks(context), roots);
  }
}

}  // namespace cuvet
