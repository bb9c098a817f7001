#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

// In MIG (Multi-Instance GPU) mode, CUDA can use only the partitions of a GPU, called instances.
namespace cuvet {
namespace {

bool has_no_mig_instance(const NodeGpu* gpu) {
  return gpu->state && gpu->state->is_mig_enabled && gpu->state->mig_instances.empty();
}

void add_missing_instance_details(const NodeContext& context, const NodeGpu& gpu,
                                  Finding& finding) {
  finding.summary = format_string("the {} is in MIG mode, with no instance to run on", gpu.name);
  finding.evidence = {{Location::from_gpu(format_gpu_label(gpu)),
                       "MIG is on; no instance is accessible to this process"}};
  finding.remarks.emplace_back("MIG mode persists across reboots, and its instances do not");
  add_node_fixes(finding, context.node, NodeFixId::create_mig_instance, {{"gpu", gpu.pci_address}});
  add_node_fixes(finding, context.node, NodeFixId::exclude_node);
}

// CUDA_VISIBLE_DEVICES has the UUID of an instance that no accessible GPU has.
void add_unknown_instance_details(const NodeContext& context, Finding& finding) {
  finding.summary = format_string("{} names a MIG instance that does not exist", k_visible_devices);
  finding.evidence = {
      {Location::from_variable(k_visible_devices), context.variables.get_value(k_visible_devices)}};
  for (const NodeGpu* gpu : context.visibility.accessible_gpus) {
    if (!gpu->state || gpu->state->mig_instances.empty()) continue;
    finding.evidence.push_back({Location::from_gpu(format_gpu_label(*gpu)),
                                "has " + format_list(gpu->state->mig_instances, 7)});
    if (finding.fixes.empty()) {
      finding.fixes.push_back(make_set_variable_fix(
          "set it to an existing instance", k_visible_devices, gpu->state->mig_instances.front()));
    }
  }
  if (finding.fixes.empty()) {
    finding.fixes.push_back(
        make_unset_variable_fix("use the whole GPU, since MIG is off", k_visible_devices));
  }
}

}  // namespace

void check_mig_no_instance(const NodeContext& context) {
  const GpuVisibility& visibility = context.visibility;
  if (context.cuda_call.has_succeeded() || visibility.accessible_gpus.empty()) return;
  Finding finding{.rule_id = RuleId::mig_no_instance, .symptoms = {"No CUDA GPUs are available"}};
  // If CUDA_VISIBLE_DEVICES selects no GPU, all that the process can open are considered.
  const auto& requested_gpus =
      visibility.visible_gpus.empty() ? visibility.accessible_gpus : visibility.visible_gpus;
  const auto gpu_without_instance = std::ranges::find_if(requested_gpus, has_no_mig_instance);
  // One GPU without an instance is harmless beside usable ones, unless cuInit failed.
  const bool blocks_cuda = std::ranges::all_of(requested_gpus, has_no_mig_instance) ||
                           (context.cuda_call.has_error_code() && !visibility.visible_gpus.empty());
  if (gpu_without_instance != requested_gpus.end() && blocks_cuda) {
    add_missing_instance_details(context, **gpu_without_instance, finding);
  } else if (visibility.visible_gpus.empty() && visibility.invalid_item.starts_with("MIG-")) {
    add_unknown_instance_details(context, finding);
  } else {
    return;
  }
  context.add_driver_evidence(finding);
  context.report_finding(std::move(finding));
}

}  // namespace cuvet
