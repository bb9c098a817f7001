#include "host/node.hpp"

#include <linux/capability.h>
#include <sys/statvfs.h>

#include "host/device_files.hpp"
#include "host/execution_context.hpp"
#include "host/kernel_driver.hpp"
#include "host/node_gpus.hpp"
#include "knowledge/node.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

bool has_capability(std::string_view process_status, int capability) {
  return (parse_integer(get_line_value(process_status, "CapEff:"), 16) >> capability & 1) != 0;
}

// Returns why libcuda cannot load kernel modules and create device files, or an empty string if it
// can. libcuda does so directly as root, and otherwise through the setuid nvidia-modprobe.
std::string find_driver_setup_problem(std::string_view process_status, const Node& node) {
  constexpr const char* k_modprobe_path = "/usr/bin/nvidia-modprobe";
  const ExecutionContext& context = node.execution_context;
  if (context.is_in_container() && context.container != ContainerRuntime::apptainer) {
    return "a container has only the devices that it was started with";
  }
  if (!context.is_in_container() && has_capability(process_status, CAP_MKNOD)) return "";
  if (get_line_value(process_status, "NoNewPrivs:") == "1" || context.is_in_container()) {
    return context.container == ContainerRuntime::apptainer
               ? "Apptainer forbids the setuid helper that would load it"
               : "this process may not gain privileges, so nvidia-modprobe cannot run as root";
  }
  const std::string problem = find_setuid_problem(k_modprobe_path);
  return problem.empty() ? "" : format_string("{} {}", k_modprobe_path, problem);
}

void read_memory_limits(const FileTree& tree, std::string_view process_status, Node& node) {
  struct statvfs shm_status{};
  if (statvfs("/dev/shm", &shm_status) == 0) {
    node.shared_memory_bytes = shm_status.f_blocks * shm_status.f_frsize;
  }

  const auto is_rdma_device = [](const std::string& name) { return name.starts_with("uverbs"); };
  if (std::ranges::none_of(tree.list_names_or_empty("/dev/infiniband"), is_rdma_device)) return;
  const std::string limits = tree.read_text_or_empty("/proc/self/limits");
  const std::string_view limit = get_line_value(limits, "Max locked memory");
  if (!limit.empty() && is_digit(limit[0]) && !has_capability(process_status, CAP_IPC_LOCK)) {
    node.locked_memory_limit = parse_integer(limit);
  }
}

std::string find_engine_without_gpu_support(const FileTree& tree) {
  const auto is_installed = [&](const std::string& program) {
    return tree.exists("/usr/bin/" + program) || tree.exists("/usr/local/bin/" + program);
  };
  const auto has_nvidia_cdi_spec = [&](const std::string& directory) {
    return std::ranges::any_of(tree.list_names_or_empty(directory),
                               [](const std::string& name) { return name.contains("nvidia"); });
  };
  if (is_installed("nvidia-container-runtime-hook") || has_nvidia_cdi_spec("/etc/cdi") ||
      has_nvidia_cdi_spec("/var/run/cdi")) {
    return "";
  }
  return is_installed("dockerd") ? "Docker" : is_installed("podman") ? "Podman" : "";
}

}  // namespace

std::string read_host_name(const FileTree& tree) {
  return std::string(trim(tree.read_text_or_empty("/proc/sys/kernel/hostname")));
}

Node read_node(const FileTree& tree, const EnvironmentVariables& shell_variables, Seconds timeout) {
  Node node{
      .hostname = read_host_name(tree),
      .kernel_release = std::string(trim(tree.read_text_or_empty("/proc/sys/kernel/osrelease"))),
      .cpu = k_host_cpu,
      .variables = filter_cuda_variables(shell_variables)};
  node.execution_context = read_execution_context(tree, shell_variables, node.kernel_release);
  read_gpus(tree, timeout, node);
  node.control_device =
      read_device_file(tree, node.execution_context.is_wsl      ? "/dev/dxg"
                             : node.execution_context.is_jetson ? "/dev/nvmap"
                                                                : "/dev/nvidiactl");
  node.uvm_device = read_device_file(tree, "/dev/nvidia-uvm");
  read_kernel_driver(tree, node);

  const std::string process_status = tree.read_text_or_empty("/proc/self/status");
  node.device_setup_error = find_driver_setup_problem(process_status, node);
  read_memory_limits(tree, process_status, node);
  if (!node.execution_context.is_in_container()) {
    node.engine_without_toolkit = find_engine_without_gpu_support(tree);
  }
  const std::string mps_pipe_directory = shell_variables.get_value("CUDA_MPS_PIPE_DIRECTORY");
  node.has_mps = tree.exists(
      join_path(mps_pipe_directory.empty() ? "/tmp/nvidia-mps" : mps_pipe_directory, "control"));
  return node;
}

}  // namespace cuvet
