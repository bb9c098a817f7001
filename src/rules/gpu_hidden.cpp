#include <utility>

#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

using DeviceListError = GpuVisibility::ListError;

std::string format_list_error(const GpuVisibility& visibility) {
  const std::string item = "'" + visibility.invalid_item + "'";
  switch (visibility.list_error) {
    case DeviceListError::duplicate:
      return format_string("names {} twice, which makes all of it invalid", item);
    case DeviceListError::bad_separator:
      return format_string("reads {} as one GPU, since only commas separate", item);
    case DeviceListError::not_found:
      return format_string("names {}, and this process has no such GPU", item);
    case DeviceListError::malformed:
      return format_string("ends at {}, which is not a GPU index or UUID", item);
    default:
      return visibility.invalid_item.empty() ? "is empty" : "starts with " + item;
  }
}

// Keeps the valid indices in `list`; if there are none, uses as many accessible GPUs as `list`
// requested.
Fix make_visible_devices_fix(const NodeContext& context, const std::string& list) {
  const auto items = split_tokens(list, ",; []\"'");
  const size_t accessible_count = context.visibility.accessible_gpus.size();
  const auto is_number = [](std::string_view item) { return std::ranges::all_of(item, is_digit); };
  if (items.empty() || accessible_count == 0 || !std::ranges::all_of(items, is_number)) {
    return make_unset_variable_fix("show all the GPUs that this process may use",
                                   k_visible_devices);
  }
  Strings indices;
  for (const std::string_view item : items) {
    const int64_t device_index = parse_integer(item);
    if (device_index >= 0 && std::cmp_less(device_index, accessible_count)) {
      append_unique(indices, std::string(item));
    }
  }
  if (indices.empty()) {
    for (size_t i = 0; i < std::min(items.size(), accessible_count); ++i) {
      indices.push_back(std::to_string(i));
    }
  }
  return make_set_variable_fix("use the GPU indices of this process", k_visible_devices,
                               join(indices, ","));
}

void check_visible_devices(const NodeContext& context) {
  const GpuVisibility& visibility = context.visibility;
  const bool hides_all = visibility.visible_gpus.empty();
  const bool is_hardware_independent =
      visibility.list_error == DeviceListError::intentionally_hidden ||
      visibility.list_error == DeviceListError::malformed;
  if (visibility.list_error == DeviceListError::none ||
      (visibility.list_error == DeviceListError::intentionally_hidden && !hides_all)) {
    return;
  }
  if (visibility.accessible_gpus.empty() && !is_hardware_independent) return;
  const std::string list = context.variables.get_value(k_visible_devices);
  Finding finding{
      .rule_id = RuleId::gpu_hidden,
      .severity = hides_all ? Severity::error : Severity::warning,
      .summary = format_string(
          "{} {}: {}", k_visible_devices, format_list_error(visibility),
          hides_all ? "CUDA sees no GPU"
                    : "CUDA sees " + format_count(visibility.visible_gpus.size(), "GPU")),
      .evidence = {{Location::from_variable(k_visible_devices), "'" + list + "'"}},
      .symptoms = {hides_all && visibility.list_error != DeviceListError::duplicate
                       ? "no CUDA-capable device is detected"
                       : "invalid device ordinal"},
      .fixes = {make_visible_devices_fix(context, list)},
      .deduplication_key = k_visible_devices};
  for (size_t i = 0; i < visibility.accessible_gpus.size(); ++i) {
    finding.evidence.push_back(
        {Location::from_gpu(format_string("GPU {}", i)), visibility.accessible_gpus[i]->name});
  }
  if (visibility.list_error == DeviceListError::not_found &&
      (context.execution_context.is_in_container() || context.execution_context.job_has_gpu)) {
    finding.remarks.emplace_back(
        format_string("a {}'s GPUs are numbered from 0, regardless of their indices on the host",
                      context.execution_context.job_has_gpu ? "job" : "container"));
  }
  context.report_finding(std::move(finding));
}

void check_nvidia_visible_devices(const NodeContext& context) {
  if (context.variables.get_value("NVIDIA_VISIBLE_DEVICES") != "none" ||
      !context.execution_context.is_in_container() ||
      context.find_device_with_access(DeviceAccess::absent) == nullptr) {
    return;
  }
  Finding finding{
      .rule_id = RuleId::gpu_hidden,
      .summary = "NVIDIA_VISIBLE_DEVICES=none gave this container the driver and no GPU",
      .evidence = {{Location::from_variable("NVIDIA_VISIBLE_DEVICES"), "none"}}};
  add_node_fixes(finding, context.node,
                 context.execution_context.container == ContainerRuntime::kubernetes
                     ? NodeFixId::request_gpu
                     : NodeFixId::pass_gpu_to_container);
  context.report_finding(std::move(finding));
}

void check_framework_cpu_variables(const NodeContext& context) {
  for (const Root& root : context.software.roots) {
    if (root.framework == nullptr || root.is_cpu_only || !root.feature.empty()) continue;
    for (const std::string& name : root.framework->cpu_mode_variables) {
      if (context.software.variables->get_value(name) != "cpu") continue;
      context.report_finding(
          {.rule_id = RuleId::gpu_hidden,
           .summary = format_string("{}=cpu keeps {} on the CPU", name, root.name),
           .evidence = {{Location::from_variable(name), "cpu"}},
           .fixes = {make_unset_variable_fix("let the framework select the device", name)},
           .roots = {root.name},
           .deduplication_key = name});
    }
  }
}

}  // namespace

void check_gpu_hidden(const NodeContext& context) {
  check_visible_devices(context);
  check_nvidia_visible_devices(context);
  check_framework_cpu_variables(context);
}

}  // namespace cuvet
