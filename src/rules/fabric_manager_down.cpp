#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

void check_fabric_manager_down(const NodeContext& context) {
  if (context.cuda_call.has_succeeded()) return;
  const KernelDriver& driver = context.node.driver;
  const auto waiting_gpu = std::ranges::find_if(
      context.visibility.visible_gpus,
      [](const NodeGpu* gpu) { return gpu->state && gpu->state->is_fabric_pending; });
  const bool is_waiting = waiting_gpu != context.visibility.visible_gpus.end();
  const bool is_stopped = driver.is_fabric_manager_running == false;
  // cuInit waits for the fabric with a long timeout, so it may not have returned an error.
  if (!context.cuda_call.has_result_code(cuda_error::k_not_ready) &&
      (context.cuda_call.has_error_code() || (!is_waiting && !is_stopped))) {
    return;
  }

  Finding finding{.rule_id = RuleId::fabric_manager_down,
                  .summary = "the GPUs wait for NVIDIA's Fabric Manager to set up their switches",
                  .symptoms = {"Error 802: system not yet initialized"}};
  context.add_driver_evidence(finding);
  if (is_waiting) {
    finding.evidence.push_back(
        {Location::from_gpu(format_gpu_label(**waiting_gpu)), "has not joined the fabric"});
  }
  if (driver.nvswitch_count > 0) {
    finding.evidence.push_back({Location::from_file("/proc/driver/nvidia-nvswitch"),
                                format_count(driver.nvswitch_count, "NVSwitch chip")});
  } else {
    finding.remarks.emplace_back(
        "no NVSwitch detected; in a virtual machine, the Fabric Manager runs on the provider's "
        "host");
  }
  if (driver.is_fabric_manager_running) {
    finding.evidence.push_back(
        {"nv-fabricmanager", is_stopped ? "is not running" : "is running, but has not finished"});
  }
  finding.remarks.emplace_back(
      format_string("its version must match the driver's, {}", driver.version.get_text()));
  add_node_fixes(finding, context.node, NodeFixId::start_fabric_manager);
  add_node_fixes(finding, context.node, NodeFixId::exclude_node);
  context.report_finding(std::move(finding));
}

}  // namespace cuvet
