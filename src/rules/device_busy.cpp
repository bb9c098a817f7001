#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// Under MPS, the process that owns the GPU is the server through which all clients share it.
bool is_gpu_busy(const NodeGpu& gpu, const Node& node) {
  using Sharing = GpuState::ComputeMode;
  if (!gpu.state || gpu.state->is_mig_enabled) return false;
  return gpu.state->compute_mode == Sharing::prohibited ||
         (gpu.state->compute_mode == Sharing::exclusive && gpu.state->other_process_count > 0 &&
          !node.has_mps);
}

}  // namespace

void check_device_busy(const NodeContext& context) {
  Finding finding{.rule_id = RuleId::device_busy,
                  .symptoms = {"CUDA-capable device(s) is/are busy or unavailable"}};
  const auto& visible_gpus = context.visibility.visible_gpus;
  if (context.cuda_call.has_error_code() && context.cuda_call.code >= cuda_error::k_first_mps &&
      context.cuda_call.code <= cuda_error::k_last_mps) {
    finding.summary = "the GPU is behind an MPS server that rejects this client";
    finding.symptoms = {"MPS client failed to connect to the MPS control daemon or the MPS server"};
    context.add_driver_evidence(finding);
    add_node_fixes(finding, context.node, NodeFixId::stop_mps);
    return context.report_finding(std::move(finding));
  }
  // Programs use the first visible GPU by default.
  if (!visible_gpus.empty() && is_gpu_busy(*visible_gpus.front(), context.node)) {
    const NodeGpu& gpu = *visible_gpus.front();
    const bool is_prohibited = gpu.state->compute_mode == GpuState::ComputeMode::prohibited;
    finding.summary =
        format_string("the {} is {}", format_gpu_label(gpu),
                      is_prohibited ? "in prohibited compute mode" : "in use by another process");
    finding.evidence = {
        {"its compute mode", is_prohibited ? "prohibited" : "exclusive process, and in use"}};
    const auto available_gpu = std::ranges::find_if(
        visible_gpus, [&](const NodeGpu* other) { return !is_gpu_busy(*other, context.node); });
    if (available_gpu != visible_gpus.end()) {
      finding.severity = Severity::warning;
      finding.fixes.push_back(
          make_set_variable_fix("use an available GPU", k_visible_devices, (*available_gpu)->uuid));
    }
    if (!is_prohibited) add_node_fixes(finding, context.node, NodeFixId::list_gpu_processes);
    add_node_fixes(finding, context.node, NodeFixId::set_default_compute_mode,
                   {{"gpu", gpu.pci_address}});
    context.report_finding(std::move(finding));
  } else if (context.cuda_call.has_result_code(cuda_error::k_unavailable)) {
    finding.summary = "the GPU is busy or unavailable";
    context.add_driver_evidence(finding);
    add_node_fixes(finding, context.node, NodeFixId::list_gpu_processes);
    context.report_finding(std::move(finding));
  }
}

}  // namespace cuvet
