#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

Finding make_dangling_path_finding(const PathVariable& path_variable, Severity severity) {
  const bool is_list = path_variable.value.contains(':');
  Finding finding{
      .rule_id = RuleId::bad_environment_variable,
      .severity = severity,
      .summary = format_string("{} {}", path_variable.name,
                               is_list ? "is written as a list, but must be one path"
                                       : "names a path that does not exist"),
      .evidence = {{Location::from_variable(path_variable.name), path_variable.value}},
      .fixes = {path_variable.suggested_path.empty()
                    ? make_unset_variable_fix("let programs use their default path",
                                              path_variable.name)
                    : make_set_variable_fix("set it to one directory", path_variable.name,
                                            path_variable.suggested_path)},
      .deduplication_key = path_variable.name};
  if (path_variable.name == "CUDA_HOME") {
    finding.symptoms = {
        format_string("No such file or directory: '{}/bin/nvcc'", path_variable.value)};
  }
  return finding;
}

}  // namespace

void check_bad_environment_variable(const TargetContext& context) {
  const Software& software = context.software;
  const auto is_prebuilt_binary = [](const Root& root) {
    return root.framework == nullptr && root.tools.empty();
  };
  const bool are_variables_unused =
      context.inputs.get_confidence({Input::binaries}) != Confidence::absent &&
      !software.roots.empty() && std::ranges::all_of(software.roots, is_prebuilt_binary);
  for (const PathVariable& path_variable : software.dangling_paths) {
    context.add_finding(make_dangling_path_finding(
        path_variable, are_variables_unused ? Severity::note : Severity::warning));
  }

  const std::string name = "CUDA_CACHE_MAXSIZE";
  const std::string cache_size = software.variables->get_value(name);
  if (std::ranges::all_of(cache_size, is_digit)) return;
  context.add_finding({.rule_id = RuleId::bad_environment_variable,
                       .severity = Severity::warning,
                       .summary = name + " is not a plain number of bytes",
                       .evidence = {{Location::from_variable(name), cache_size}},
                       .fixes = {make_set_variable_fix("set it in bytes; this is the maximum value",
                                                       name, "4294967296")},
                       .deduplication_key = name});
}

void check_device_order(const NodeContext& context) {
  const std::string* order = find_map_value(context.variables.values, k_device_order);
  if (order == nullptr || *order == "PCI_BUS_ID" || *order == "FASTEST_FIRST") return;
  context.report_finding(
      {.rule_id = RuleId::bad_environment_variable,
       .summary = format_string("{} must be PCI_BUS_ID or FASTEST_FIRST, or CUDA does not start",
                                k_device_order),
       .evidence = {{Location::from_variable(k_device_order), "'" + *order + "'"}},
       .symptoms = {"invalid device ordinal"},
       .fixes = {make_set_variable_fix("number the GPUs as nvidia-smi does", k_device_order,
                                       "PCI_BUS_ID")},
       .deduplication_key = k_device_order});
}

}  // namespace cuvet
