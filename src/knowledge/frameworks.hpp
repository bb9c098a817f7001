#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/ids.hpp"
#include "knowledge/libraries.hpp"

// data/frameworks.toml; docs/extending.md explains the fields.
namespace cuvet {

// The source of a version: `key` in `file`, or else the constant `value` for the framework's
// `versions`.
struct VersionSource {
  std::string file;
  std::string key;
  VersionRange versions;
  Version value;
};

// One library load that a framework performs. Exactly one of the first four fields is set.
struct LoadStep {
  Strings load;
  Strings open;
  Strings preload;
  std::string variant;

  VersionRange versions;
  std::string feature;
  Strings retry_preload;
  std::string opened_by;
  Strings search_before;
  Strings search_after;
  std::string search_after_call;
  std::string variable;
  std::string fallback_suffix;
  bool allows_nearest_minor = false;
};

// A compiler, or a file that a compiler needs. For each GPU, a tool's first matching row is used.
struct ToolSpec {
  std::string name;
  VersionRange versions;
  VersionRange gpus;
  Strings search_paths;
  std::string library;
  std::string feature;
  std::string variable;
  std::string symptom;
  Version min_version;
  bool uses_specific_targets = false;
  bool has_ptx_fallback = false;
  bool emits_ptx = false;
  bool is_optional = false;
};

struct Framework {
  std::string name;
  std::string module;
  Strings packages;
  Strings aliases;
  Strings plugins;
  Strings retained_plugins;
  Strings cpu_packages;
  std::string conda_package;
  std::string extends;
  std::string imports;
  Strings required_modules;
  std::string replaced_by;
  std::string secondary_feature;
  std::string secondary_to;
  bool finds_nvidia_wheels = false;
  std::string uses_libraries_of;
  Strings library_directories;
  std::string vendor_index;  // key `index`
  std::string arch_list_variable;
  Strings file_name_tags;
  std::string recipe_keyword;
  Strings distribution_packages;
  std::string environment_module;
  std::optional<LogFactId> cpu_log_fact;
  bool opens_driver_link = false;
  Strings cpu_mode_variables;
  bool is_gpu_only = false;
  bool allows_cpu_only = false;
  bool requires_same_cuda = false;
  VersionSource version_file;
  std::vector<VersionSource> cuda;
  std::vector<VersionSource> cudnn;
  Strings symbols;
  Strings libraries;
  std::vector<GpuRange> gpus;
  std::string symptom;
  std::string missing_symptom;
  std::string predates_symptom;
  std::string cpu_symptom;
  std::vector<LoadStep> steps;
  std::vector<ToolSpec> tools;

  // The module of the framework that it accompanies, as an extension or a secondary feature; empty
  // if none.
  [[nodiscard]] const std::string& get_host_module() const {
    return secondary_to.empty() ? extends : secondary_to;
  }
};

struct FrameworkTable {
  std::vector<Framework> frameworks;  // each follows the frameworks that it extends or imports
  std::map<std::string, Strings> search_paths;
  std::map<std::string, Strings> first_existing_paths;
  Strings cpu_only_packages;
  Strings native_code_optional;
  Strings nccl_libraries;
  Strings script_launchers;
  Strings path_variables;
};

const FrameworkTable& get_framework_table();

// Each returns null if no row matches.
const Framework* find_framework_by_package(const std::string& package);
const Framework* find_framework_by_symbol(const std::string& symbol);
const Framework* find_framework_by_library(const std::string& file);

// Returns the first package of the framework that has the alias `name`, or else `name` itself.
std::string_view resolve_package_alias(std::string_view name);
// The `recipe_keyword` of each framework that has one.
Strings list_recipe_keywords();
bool contains_recipe_keyword(std::string_view text);

}  // namespace cuvet
