#pragma once

#include <map>
#include <vector>

#include "facts/gpu_code.hpp"

namespace cuvet {

// One fatbin, standalone cubin or PTX text in a file.
struct Module {
  uint64_t offset = 0;
  uint64_t size = 0;
  bool is_placeholder = false;
  std::vector<ImageStatistics> images;
};

// Aggregates modules that have the same section, storage, placeholder flag and set of images.
class ModuleCounter {
 public:
  void add_module(Module module, const std::string& section_name, ModuleStorage storage);

  [[nodiscard]] GpuCode get_groups() const;

 private:
  using GroupKey = std::tuple<std::string, ModuleStorage, bool, std::vector<CodeImage>>;
  std::map<GroupKey, ModuleGroup> groups_;
};

}  // namespace cuvet
