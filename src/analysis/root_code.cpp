#include "analysis/root_code.hpp"

#include <map>

#include "support/path.hpp"

namespace cuvet {

std::vector<CodeUnit> collect_code_units(const Root& root) {
  struct BinaryGroup {
    std::vector<const Binary*> binaries;
    std::string feature;
  };
  std::vector<BinaryGroup> groups;
  std::map<std::pair<const Library*, std::string>, size_t> group_indices;
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    const Binary& binary = object.get_binary();
    if (!binary.contents) return;
    const bool is_nvidia = usage.library != nullptr && !usage.library->is_third_party;
    const auto key =
        std::pair(usage.library, is_nvidia ? get_parent_path(binary.path) : binary.path);
    const auto [entry, is_new] = group_indices.try_emplace(key, groups.size());
    if (is_new) groups.push_back({.feature = usage.code_feature});
    groups[entry->second].binaries.push_back(&binary);
    if (usage.code_feature.empty()) groups[entry->second].feature.clear();
  });
  std::vector<CodeUnit> units;
  units.reserve(groups.size());
  for (BinaryGroup& group : groups) {
    units.emplace_back(std::move(group.binaries), std::move(group.feature));
  }
  return units;
}

}  // namespace cuvet
