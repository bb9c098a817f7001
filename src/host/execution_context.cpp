#include "host/execution_context.hpp"

namespace cuvet {
namespace {

// The most specific test comes first: an Apptainer image built from a Docker image retains
// /.dockerenv.
ContainerRuntime detect_container(const FileTree& tree,
                                  const EnvironmentVariables& shell_variables) {
  if (tree.exists("/.singularity.d") || shell_variables.values.contains("APPTAINER_CONTAINER") ||
      shell_variables.values.contains("SINGULARITY_CONTAINER")) {
    return ContainerRuntime::apptainer;
  }
  if (shell_variables.values.contains("KUBERNETES_SERVICE_HOST") ||
      tree.exists("/var/run/secrets/kubernetes.io")) {
    return ContainerRuntime::kubernetes;
  }
  if (tree.exists("/run/.containerenv") || shell_variables.get_value("container") == "podman") {
    return ContainerRuntime::podman;
  }
  // Under Slurm, Docker images are run by enroot or a similar runtime.
  if (tree.exists("/.dockerenv") && !shell_variables.values.contains("SLURM_JOB_ID")) {
    return ContainerRuntime::docker;
  }
  const bool is_other_container =
      tree.exists("/.dockerenv") || tree.exists("/run/systemd/container") ||
      shell_variables.values.contains("container") || shell_variables.values.contains("ENROOT_PID");
  return is_other_container ? ContainerRuntime::other : ContainerRuntime::none;
}

bool has_slurm_gpu_allocation(const EnvironmentVariables& shell_variables) {
  return parse_integer(shell_variables.get_value("SLURM_GPUS_ON_NODE")) > 0 ||
         !shell_variables.get_value("SLURM_STEP_GPUS").empty() ||
         !shell_variables.get_value("SLURM_JOB_GPUS").empty();
}

}  // namespace

ExecutionContext read_execution_context(const FileTree& tree,
                                        const EnvironmentVariables& shell_variables,
                                        const std::string& kernel_release) {
  ExecutionContext context{
      .container = detect_container(tree, shell_variables),
      .is_wsl = to_lowercase(kernel_release).contains("microsoft") || tree.exists("/dev/dxg"),
      .is_jetson = tree.exists("/etc/nv_tegra_release") ||
                   tree.read_text_or_empty("/proc/device-tree/model").contains("Jetson"),
      .job_id = shell_variables.get_value("SLURM_JOB_ID"),
      .node_name = shell_variables.get_value("SLURMD_NODENAME"),
      .job_has_gpu = has_slurm_gpu_allocation(shell_variables),
      .is_on_job_node = shell_variables.values.contains("SLURMD_NODENAME")};
  // systemd counts WSL itself as a container.
  if (context.is_wsl && context.container == ContainerRuntime::other) {
    context.container = ContainerRuntime::none;
  }
  context.has_slurm = !context.job_id.empty() || shell_variables.values.contains("SLURM_CONF") ||
                      tree.exists("/etc/slurm/slurm.conf") ||
                      tree.exists("/etc/slurm-llnl/slurm.conf") ||
                      tree.exists("/run/slurm/conf/slurm.conf");
  return context;
}

}  // namespace cuvet
