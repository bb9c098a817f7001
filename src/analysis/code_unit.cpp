#include "analysis/code_unit.hpp"

#include <set>

#include "support/format.hpp"

namespace cuvet {
namespace {

uint64_t compute_code_size(const Binary* binary) {
  uint64_t size = 0;
  if (!binary->contents) return size;
  for (const ModuleGroup& group : binary->contents->code) {
    for (const ImageStatistics& statistics : group.images) size += statistics.uncompressed_bytes;
  }
  return size;
}

bool is_loadable(const ImageStatistics& statistics) {
  return statistics.image.kind == ImageKind::cubin || statistics.image.kind == ImageKind::ptx;
}

std::vector<ModuleGroup> collect_loadable_modules(const CodeUnit& unit) {
  std::vector<ModuleGroup> loadable_modules;
  // Embedded single-target images are alternatives that the host code selects from, so they count
  // as one module.
  ModuleGroup alternatives{.storage = ModuleStorage::embedded, .module_count = 1};
  for (const Binary* binary : unit.binaries) {
    if (!binary->contents) continue;
    const bool is_unlinked =
        binary->format == BinaryFormat::object || binary->format == BinaryFormat::archive;
    for (const ModuleGroup& group : binary->contents->code) {
      if (group.is_placeholder || std::ranges::none_of(group.images, is_loadable)) continue;
      if (group.storage == ModuleStorage::relocatable) {
        if (is_unlinked) loadable_modules.push_back(group);
      } else if (group.storage == ModuleStorage::embedded && has_single_target(group) &&
                 unit.nvidia_library == nullptr) {
        alternatives.images.append_range(group.images);
      } else {
        loadable_modules.push_back(group);
      }
    }
  }
  if (loadable_modules.empty() && !alternatives.images.empty()) {
    loadable_modules.push_back(alternatives);
  }
  return loadable_modules;
}

std::string format_target_list(const std::vector<ModuleGroup>& modules, ImageKind kind) {
  std::set<Arch> targets;
  for (const ModuleGroup& group : modules) {
    for (const ImageStatistics& statistics : group.images) {
      if (statistics.image.kind == kind) targets.insert(statistics.image.arch);
    }
  }
  Strings labels;
  for (const Arch target : targets) labels.push_back(target.get_label());
  return labels.empty() ? "" : (kind == ImageKind::ptx ? "compute_" : "sm_") + join(labels, ", ");
}

}  // namespace

bool has_single_target(const ModuleGroup& group) {
  return std::ranges::all_of(group.images, [&](const ImageStatistics& statistics) {
    return statistics.image.arch.number == group.images.front().image.arch.number;
  });
}

CodeUnit::CodeUnit(std::vector<const Binary*> unit_binaries, std::string feature_name)
    : binaries(std::move(unit_binaries)),
      nvidia_library(find_nvidia_library(binaries.front()->get_name())),
      feature(std::move(feature_name)) {
  for (const Binary* binary : binaries) {
    if (!version) version = binary->version;
    if (binary->contents) {
      runtime_version = std::max(runtime_version, binary->contents->runtime_version);
    }
  }
  if (nvidia_library == nullptr || !nvidia_library->ignores_gpu_code) {
    modules = collect_loadable_modules(*this);
  }
}

std::string CodeUnit::get_name() const {
  if (nvidia_library == nullptr) return get_file_name(binaries.front()->path);
  const Version known_version =
      version ? version : parse_soname_version(binaries.front()->get_name());
  return known_version ? nvidia_library->name + " " + known_version.get_major_minor().get_text()
                       : nvidia_library->name;
}

const Binary& CodeUnit::get_main_binary() const {
  return **std::ranges::max_element(binaries, {}, compute_code_size);
}

std::string CodeUnit::format_targets() const {
  const std::string cubins = format_target_list(modules, ImageKind::cubin);
  const std::string ptx = format_target_list(modules, ImageKind::ptx);
  return format_string("{}; {}", cubins.empty() ? "no machine code" : "machine code for " + cubins,
                       ptx.empty() ? "no PTX" : "PTX for " + ptx);
}

}  // namespace cuvet
