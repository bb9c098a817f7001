#include "binary/module.hpp"

#include <algorithm>

#include "support/errors.hpp"
#include "support/format.hpp"

namespace cuvet {

void ModuleCounter::add_module(Module module, const std::string& section_name,
                               ModuleStorage storage) {
  if (module.images.empty()) return;
  std::ranges::sort(module.images, {}, &ImageStatistics::image);
  std::vector<CodeImage> images;
  for (const ImageStatistics& statistics : module.images) {
    if (images.empty() || images.back() != statistics.image) images.push_back(statistics.image);
  }

  constexpr size_t k_max_group_count = 10000;
  if (groups_.size() > k_max_group_count) {
    throw ReadError(format_string("corrupt: GPU module group count exceeds {}", k_max_group_count));
  }
  ModuleGroup& group = groups_[{section_name, storage, module.is_placeholder, images}];
  if (group.module_count++ == 0) {
    group.section = section_name;
    group.storage = storage;
    group.is_placeholder = module.is_placeholder;
    for (const CodeImage& image : images) group.images.push_back({.image = image});
  }
  if (storage == ModuleStorage::registered &&
      (group.module_count == 1 || module.size < group.sample_size)) {
    group.sample_offset = module.offset;
    group.sample_size = module.size;
  }
  auto total = group.images.begin();
  for (const ImageStatistics& statistics : module.images) {
    if (total->image != statistics.image) ++total;
    total->add(statistics);
  }
}

GpuCode ModuleCounter::get_groups() const {
  GpuCode code;
  for (const auto& [key, group] : groups_) code.push_back(group);
  return code;
}

}  // namespace cuvet
