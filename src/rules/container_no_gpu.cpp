#include "analysis/image_requirements.hpp"
#include "rules/registry.hpp"

namespace cuvet {

void check_job_containers(const TargetContext& context) {
  const std::optional<Recipe>& recipe = context.software.target->recipe;
  if (!recipe || !recipe->job) return;
  const BatchJob& job = *recipe->job;
  // A job that gives one container the GPU may intentionally run others without it.
  const Severity severity = job.has_container_with_gpu ? Severity::note : Severity::error;
  for (const ContainerWithoutGpu& container : job.containers_without_gpu) {
    context.add_finding({.rule_id = RuleId::container_no_gpu,
                         .severity = severity,
                         .basis = Basis::documented,
                         .summary = "the container is started without the GPU",
                         .evidence = {container.origin},
                         .symptoms = {"Found no NVIDIA driver on your system"},
                         .fixes = {{.summary = "start it with this command",
                                    .actions = {RunCommand{container.corrected_command}},
                                    .needs_root = container.uses_sudo}}});
  }
}

void check_container_no_gpu(const NodeContext& context) {
  const ExecutionContext& execution_context = context.execution_context;
  if (!execution_context.is_in_container() ||
      !(context.node.driver.version || (execution_context.is_jetson && context.has_hardware()))) {
    return;
  }
  const bool is_libcuda_missing =
      context.is_libcuda_missing() && context.find_off_path_libcuda() == nullptr;
  // Apptainer mounts the host's /dev, with or without --nv.
  const DeviceFile* missing_device = execution_context.container == ContainerRuntime::apptainer
                                         ? nullptr
                                         : context.find_device_with_access(DeviceAccess::absent);
  if (missing_device == nullptr && !is_libcuda_missing) return;

  Finding finding{.rule_id = RuleId::container_no_gpu,
                  .summary = missing_device != nullptr
                                 ? "the host has a GPU, but this container was started without it"
                                 : "this container was started without the driver's CUDA library",
                  .symptoms = {"Found no NVIDIA driver on your system",
                               "libcuda.so.1: cannot open shared object file"}};
  if (missing_device != nullptr) {
    finding.evidence.push_back(
        {Location::from_file(missing_device->path), missing_device->format_access()});
  }
  if (is_libcuda_missing) {
    finding.evidence.push_back(
        {Location::from_file(std::string(k_libcuda)), "is on no search path"});
  }
  const std::string capabilities = context.variables.get_value("NVIDIA_DRIVER_CAPABILITIES");
  if (!capabilities.empty() && capabilities != "all" && !capabilities.contains("compute")) {
    finding.evidence.push_back({Location::from_variable("NVIDIA_DRIVER_CAPABILITIES"),
                                capabilities + ", without compute"});
  }
  add_node_fixes(finding, context.node, NodeFixId::pass_gpu_to_container);
  context.report_finding(std::move(finding));
}

void check_driver_capabilities(const NodeContext& context) {
  const std::optional<Artifact>& artifact = context.software.target->artifact;
  if (!artifact || artifact->kind != Artifact::Kind::image) return;
  const std::string name = "NVIDIA_DRIVER_CAPABILITIES";
  const std::string value = context.software.variables->get_value(name);
  if (value.empty() || value.contains("all") || value.contains("compute")) return;
  context.report_finding({.rule_id = RuleId::container_no_gpu,
                          .severity = Severity::warning,
                          .summary = "the image requests the driver without its CUDA library",
                          .evidence = {{Location::from_variable(name), value}},
                          .symptoms = {"libcuda.so.1: cannot open shared object file"},
                          .remarks = {k_legacy_hook_remark},
                          .fixes = {{.summary = "request it in the image",
                                     .actions = {SetVariable{name, "compute," + value}},
                                     .syntax = CommandSyntax::dockerfile,
                                     .skips_verification = true}},
                          .deduplication_key = name});
}

}  // namespace cuvet
