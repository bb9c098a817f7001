#include "rules/registry.hpp"

namespace cuvet {
namespace {

void check_slurm_allocation(const NodeContext& context) {
  const ExecutionContext& execution_context = context.execution_context;
  const DeviceFile* cgroup_denied_device =
      context.find_device_with_access(DeviceAccess::cgroup_denied);
  const bool is_no_dev_files = context.variables.get_value(k_visible_devices) == "NoDevFiles";
  if (execution_context.job_has_gpu ||
      (context.has_hardware() && cgroup_denied_device == nullptr && !is_no_dev_files)) {
    return;
  }
  Finding finding{.rule_id = RuleId::gpu_not_requested,
                  .symptoms = {"No CUDA GPUs are available", "No devices were found"}};
  finding.evidence = {
      cgroup_denied_device != nullptr ? Evidence{Location::from_file(cgroup_denied_device->path),
                                                 cgroup_denied_device->format_access()}
      : is_no_dev_files ? Evidence{Location::from_variable(k_visible_devices), "NoDevFiles"}
                        : Evidence{"the PCI bus", "has no NVIDIA GPU"}};
  if (execution_context.job_id.empty()) {
    // Running on a login node is not an error: --gpu exists for that case.
    if (!context.has_hardware()) finding.severity = Severity::note;
    finding.summary =
        context.has_hardware()
            ? "this shell is in no Slurm job, and the GPUs are only for jobs"
            : "this looks like a login node: run cuvet in a job, or name the GPU with --gpu";
  } else if (!execution_context.is_on_job_node && !context.has_hardware()) {
    finding.severity = Severity::warning;
    finding.summary = "this shell has an allocation, but is still on the login node";
    finding.fixes.push_back({.summary = "run on the node that was allocated",
                             .actions = {RunCommand{"srun --pty bash"}}});
  } else {
    finding.summary = "this Slurm job requested no GPU";
    finding.evidence.push_back({Location::from_variable("SLURM_GPUS_ON_NODE"), "is not set"});
  }
  add_node_fixes(finding, context.node, NodeFixId::request_gpu);
  context.report_finding(std::move(finding));
}

}  // namespace

void check_job_gpu_request(const TargetContext& context) {
  const std::optional<Recipe>& recipe = context.software.target->recipe;
  if (!recipe || !recipe->job || recipe->job->requests_gpu) return;
  const BatchJob& job = *recipe->job;
  context.add_finding(
      {.rule_id = RuleId::gpu_not_requested,
       .basis = Basis::documented,
       .summary = "the script requests no GPU from Slurm",
       .evidence = {job.gpu_request_origin},
       .symptoms = {"No CUDA GPUs are available"},
       .remarks =
           {"a GPU partition alone grants none; the request may also go on sbatch's command line"},
       .fixes = {{.summary = "add this before the first command",
                  .actions = {RunCommand{"#SBATCH --gres=gpu:1"}}}},
       .deduplication_key = job.gpu_request_origin.location.name});
}

void check_gpu_not_requested(const NodeContext& context) {
  if (context.execution_context.container != ContainerRuntime::kubernetes) {
    return context.execution_context.has_slurm ? check_slurm_allocation(context) : void();
  }
  const DeviceFile* missing_device = context.find_device_with_access(DeviceAccess::absent);
  if (missing_device == nullptr || !context.has_standard_driver()) return;
  Finding finding{
      .rule_id = RuleId::gpu_not_requested,
      .summary = "the node has a GPU, but this pod was given none",
      .evidence = {{Location::from_file(missing_device->path), missing_device->format_access()}},
      .symptoms = {"Found no NVIDIA driver on your system"}};
  add_node_fixes(finding, context.node, NodeFixId::request_gpu);
  context.report_finding(std::move(finding));
}

}  // namespace cuvet
