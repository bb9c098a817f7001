#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

namespace {

void report_unresponsive_calls(const NodeContext& context, Severity severity) {
  const ProbeResults& probe_results = context.node.probe_results;

  Finding finding{.rule_id = RuleId::driver_unresponsive,
                  .severity = severity,
                  .symptoms = {"a program or nvidia-smi hangs at startup, and may be unkillable"}};
  for (const DriverCall* call : {&context.cuda_call, &probe_results.nvml, &probe_results.proc}) {
    if (!call->has_timed_out_or_crashed()) continue;
    if (finding.summary.empty()) {
      finding.summary = format_string(
          "the driver {} in {}",
          call->status == DriverCall::Status::timed_out ? "hangs" : "crashes", call->function);
    }
    finding.evidence.push_back(make_call_evidence(*call));
    if (call->status == DriverCall::Status::timed_out && finding.remarks.empty()) {
      finding.remarks.emplace_back(
          "many GPUs without nvidia-persistenced are slow to start; --timeout waits longer");
    }
  }
  if (finding.evidence.empty()) return;
  add_node_fixes(finding, context.node, NodeFixId::exclude_node);
  add_node_fixes(finding, context.node, NodeFixId::read_kernel_log);
  context.report_finding(std::move(finding));
}

}  // namespace

void check_driver_unresponsive(const NodeContext& context) {
  report_unresponsive_calls(context, Severity::error);
}

// CUDA works, but NVML or /proc may still hang.
void check_management_calls(const NodeContext& context) {
  if (context.cuda_call.has_succeeded()) report_unresponsive_calls(context, Severity::warning);
}

}  // namespace cuvet
