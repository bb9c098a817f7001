#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

namespace {

Finding make_permission_finding(Evidence evidence) {
  return {.rule_id = RuleId::device_permission,
          .summary = "this user may not open the GPU's device files",
          .evidence = {std::move(evidence)},
          .symptoms = {"Failed to initialize NVML: Insufficient Permissions",
                       "no CUDA-capable device is detected"}};
}

void report_permission_finding(const NodeContext& context, Finding finding) {
  context.add_driver_evidence(finding);
  if (context.find_device_with_access(DeviceAccess::cgroup_denied) == nullptr) {
    add_node_fixes(finding, context.node, NodeFixId::allow_device_access);
  }
  context.report_finding(std::move(finding));
}

}  // namespace

void check_device_permission(const NodeContext& context) {
  if (!context.has_hardware() || context.cuda_call.has_succeeded()) return;
  const DeviceFile* file = context.find_device_with_access(DeviceAccess::permission_denied);
  if (file == nullptr && context.node.uvm_device.access == DeviceAccess::permission_denied) {
    file = &context.node.uvm_device;
  }
  if (file == nullptr) return;

  constexpr int k_group_read_write = 0060;
  constexpr int k_others_read_write = 0006;
  Finding finding =
      make_permission_finding({Location::from_file(file->path), file->format_access()});
  if ((file->mode & k_others_read_write) == k_others_read_write) {
    finding.remarks.emplace_back(
        "its mode allows it, so a security module such as SELinux forbids it");
  }
  if ((file->mode & k_group_read_write) != 0 &&
      (file->group != "root" || context.execution_context.container == ContainerRuntime::podman)) {
    add_node_fixes(finding, context.node, NodeFixId::join_device_group, {{"group", file->group}});
  }
  report_permission_finding(context, std::move(finding));
}

// The modes of the device files allow access, but a cgroup or a security module denies it.
void check_indirect_device_denial(const NodeContext& context) {
  if (!context.has_hardware()) return;
  if (const DeviceFile* device = context.find_device_with_access(DeviceAccess::cgroup_denied)) {
    Finding finding =
        make_permission_finding({Location::from_file(device->path), device->format_access()});
    finding.summary = format_string(
        "a device cgroup denies this {} access to the GPUs",
        context.execution_context.job_has_gpu ? "job, which was granted one," : "process");
    add_node_fixes(finding, context.node, NodeFixId::exclude_node);
    finding.fixes.push_back(
        {.summary =
             "allow the devices in the cgroup: see gres.conf for Slurm, DeviceAllow for systemd",
         .needs_root = true});
    report_permission_finding(context, std::move(finding));
  } else if (context.node.probe_results.nvml.has_result_code(nvml_error::k_no_permission)) {
    Finding finding = make_permission_finding({"NVML", "reports insufficient permissions"});
    finding.remarks.emplace_back(
        "the files' modes allow it, so a security module or a nodev mount forbids it");
    if (context.execution_context.container == ContainerRuntime::podman) {
      add_node_fixes(finding, context.node, NodeFixId::join_device_group);
    }
    report_permission_finding(context, std::move(finding));
  }
}

}  // namespace cuvet
