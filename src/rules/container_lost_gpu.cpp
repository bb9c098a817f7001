#include "rules/registry.hpp"

namespace cuvet {

namespace {

// Apptainer does not restrict devices.
bool has_device_cgroup(const NodeContext& context) {
  return context.execution_context.is_in_container() &&
         context.execution_context.container != ContainerRuntime::apptainer;
}

void report_lost_gpu(const NodeContext& context, Basis basis, const Evidence& evidence) {
  Finding finding{
      .rule_id = RuleId::container_lost_gpu,
      .basis = basis,
      .summary = "this container has the GPU's device files, but is no longer allowed to use them",
      .evidence = {evidence},
      .symptoms = {"Failed to initialize NVML: Unknown Error"},
      .remarks = {
          "if this occurs from container startup, the host has no-cgroups = true in "
          "/etc/nvidia-container-runtime/config.toml, which suits only rootless containers"}};
  context.add_driver_evidence(finding);
  add_node_fixes(finding, context.node, NodeFixId::recreate_container);
  context.report_finding(std::move(finding));
}

}  // namespace

void check_container_lost_gpu(const NodeContext& context) {
  const DeviceFile& device = context.node.control_device;
  if (has_device_cgroup(context) && !context.cuda_call.has_succeeded() &&
      device.access == DeviceAccess::cgroup_denied) {
    report_lost_gpu(context, Basis::observed,
                    {Location::from_file(device.path), device.format_access()});
  }
}

void check_container_nvml_error(const NodeContext& context) {
  const DriverCall& nvml = context.node.probe_results.nvml;
  if (has_device_cgroup(context) && nvml.has_result_code(nvml_error::k_unknown)) {
    report_lost_gpu(context, Basis::suspected, make_call_evidence(nvml));
  }
}

}  // namespace cuvet
