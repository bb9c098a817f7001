#include "knowledge/frameworks.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {
namespace {

VersionSource make_version_source(const data::VersionSourceRow& row) {
  return {std::string(row.file), std::string(row.key), VersionRange(row.versions),
          Version(row.value)};
}

LoadStep make_load_step(const data::StepRow& row) {
  return {.load = copy_strings(row.load),
          .open = copy_strings(row.open),
          .preload = copy_strings(row.preload),
          .variant = std::string(row.variant),
          .versions = VersionRange(row.versions),
          .feature = std::string(row.feature),
          .retry_preload = copy_strings(row.retry_preload),
          .opened_by = std::string(row.opened_by),
          .search_before = copy_strings(row.search_before),
          .search_after = copy_strings(row.search_after),
          .search_after_call = std::string(row.search_after_call),
          .variable = std::string(row.variable),
          .fallback_suffix = std::string(row.fallback_suffix),
          .allows_nearest_minor = row.allows_nearest_minor};
}

ToolSpec make_tool_spec(const data::ToolRow& row) {
  return {.name = std::string(row.tool),
          .versions = VersionRange(row.versions),
          .gpus = VersionRange(row.gpus),
          .search_paths = copy_strings(row.search),
          .library = std::string(row.library),
          .feature = std::string(row.feature),
          .variable = std::string(row.variable),
          .symptom = std::string(row.symptom),
          .min_version = Version(row.min_version),
          .uses_specific_targets = row.specific_targets,
          .has_ptx_fallback = row.ptx_fallback,
          .emits_ptx = row.emits_ptx,
          .is_optional = row.optional};
}

Framework make_framework(const data::FrameworkRow& row) {
  return {.name = std::string(row.name),
          .module = std::string(row.module),
          .packages = copy_strings(row.packages),
          .aliases = copy_strings(row.aliases),
          .plugins = copy_strings(row.plugins),
          .retained_plugins = copy_strings(row.retained_plugins),
          .cpu_packages = copy_strings(row.cpu_packages),
          .conda_package = std::string(row.conda),
          .extends = std::string(row.extends),
          .imports = std::string(row.imports),
          .required_modules = copy_strings(row.requires_),
          .replaced_by = std::string(row.replaced_by),
          .secondary_feature = std::string(row.secondary_feature),
          .secondary_to = std::string(row.secondary_to),
          .finds_nvidia_wheels = row.finds_nvidia_wheels,
          .uses_libraries_of = std::string(row.uses_libraries_of),
          .library_directories = copy_strings(row.library_directories),
          .vendor_index = std::string(row.index),
          .arch_list_variable = std::string(row.arch_list_variable),
          .file_name_tags = copy_strings(row.file_name_tags),
          .recipe_keyword = std::string(row.recipe_keyword),
          .distribution_packages = copy_strings(row.distribution_packages),
          .environment_module = std::string(row.environment_module),
          .cpu_log_fact = row.cpu_log_fact,
          .opens_driver_link = row.opens_driver_link,
          .cpu_mode_variables = copy_strings(row.cpu_mode_variables),
          .is_gpu_only = row.gpu_only,
          .allows_cpu_only = row.allows_cpu_only,
          .requires_same_cuda = row.requires_same_cuda,
          .version_file = make_version_source(row.version_file),
          .cuda = convert_rows(row.cuda, make_version_source),
          .cudnn = convert_rows(row.cudnn, make_version_source),
          .symbols = copy_strings(row.symbols),
          .libraries = copy_strings(row.libraries),
          .gpus = convert_rows(row.gpus, make_gpu_range),
          .symptom = std::string(row.symptom),
          .missing_symptom = std::string(row.missing_symptom),
          .predates_symptom = std::string(row.predates_symptom),
          .cpu_symptom = std::string(row.cpu_symptom),
          .steps = convert_rows(row.steps, make_load_step),
          .tools = convert_rows(row.tools, make_tool_spec)};
}

std::map<std::string, Strings> make_path_lists(std::span<const data::NamedList> lists) {
  std::map<std::string, Strings> path_lists;
  for (const auto& [name, paths] : lists) path_lists.emplace(name, copy_strings(paths));
  return path_lists;
}

const Framework* find_framework_by_pattern(Strings Framework::* patterns, const std::string& text) {
  for (const Framework& framework : get_framework_table().frameworks) {
    if (matches_any_glob(framework.*patterns, text)) return &framework;
  }
  return nullptr;
}

}  // namespace

const FrameworkTable& get_framework_table() {
  static const FrameworkTable k_table{
      .frameworks = convert_rows(data::k_frameworks.framework, make_framework),
      .search_paths = make_path_lists(data::k_frameworks.search_paths),
      .first_existing_paths = make_path_lists(data::k_frameworks.first_existing_paths),
      .cpu_only_packages = copy_strings(data::k_frameworks.cpu_only),
      .native_code_optional = copy_strings(data::k_frameworks.native_code_optional),
      .nccl_libraries = copy_strings(data::k_frameworks.nccl_libraries),
      .script_launchers = copy_strings(data::k_frameworks.script_launchers),
      .path_variables = copy_strings(data::k_frameworks.path_variables)};
  return k_table;
}

const Framework* find_framework_by_package(const std::string& package) {
  const Framework* framework = find_framework_by_pattern(&Framework::packages, package);
  return framework != nullptr ? framework : find_framework_by_pattern(&Framework::plugins, package);
}

const Framework* find_framework_by_symbol(const std::string& symbol) {
  return find_framework_by_pattern(&Framework::symbols, symbol);
}

const Framework* find_framework_by_library(const std::string& file) {
  return find_framework_by_pattern(&Framework::libraries, get_library_stem(get_file_name(file)));
}

std::string_view resolve_package_alias(std::string_view name) {
  for (const data::FrameworkRow& row : data::k_frameworks.framework) {
    if (contains(row.aliases, name)) return row.packages.front();
  }
  return name;
}

Strings list_recipe_keywords() {
  Strings keywords;
  for (const data::FrameworkRow& row : data::k_frameworks.framework) {
    if (!row.recipe_keyword.empty()) keywords.emplace_back(row.recipe_keyword);
  }
  return keywords;
}

bool contains_recipe_keyword(std::string_view text) {
  return std::ranges::any_of(list_recipe_keywords(),
                             [&](const std::string& keyword) { return text.contains(keyword); });
}

}  // namespace cuvet
