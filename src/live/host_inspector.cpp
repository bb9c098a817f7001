#include "live/host_inspector.hpp"

#include "host/node.hpp"
#include "live/probe_results.hpp"
#include "resolve/driver_search.hpp"
#include "targets/lazy_file_index.hpp"

namespace cuvet {
namespace {

constexpr Seconds k_base_driver_timeout{8};
// Without nvidia-persistenced, each GPU has to be initialized.
constexpr Seconds k_driver_timeout_per_gpu{2};

// Returns the best trusted library called `name`, or null. A library on LD_LIBRARY_PATH is trusted
// only if its version matches the kernel driver's.
const DriverFile* find_installed_driver_library(const Node& node, std::string_view name) {
  const DriverFile* best = nullptr;
  const auto compute_rank = [&](const DriverFile& file) {
    const bool matches_version =
        node.execution_context.is_wsl ? !file.version : file.version == node.driver.version;
    return std::tuple(matches_version, !file.is_compat(),
                      file.origin != DriverFile::Origin::environment_variable, !file.version);
  };
  for (const DriverFile& file : node.driver_files) {
    const bool is_trusted = file.origin == DriverFile::Origin::system_search_path ||
                            file.origin == DriverFile::Origin::outside_search_path ||
                            (file.version && file.version == node.driver.version);
    if (file.name != name || file.is_stub || !file.error.empty() || !is_trusted) continue;
    if (best == nullptr || compute_rank(file) > compute_rank(*best)) best = &file;
  }
  return best;
}

// Sets the variables so that the driver finds its other libraries in the directory of `library`,
// and none of the user's software is loaded.
void start_probe(std::optional<Probe>& probe, const char* probe_mode, const DriverFile& library,
                 EnvironmentVariables variables) {
  variables.values.erase("LD_PRELOAD");
  variables.values.erase("LD_AUDIT");
  variables.values.erase("CUDA_INJECTION64_PATH");
  variables.values.erase("LD_LIBRARY_PATH");
  if (library.origin != DriverFile::Origin::system_search_path) {
    variables.values["LD_LIBRARY_PATH"] = get_parent_path(library.path);
  }
  probe.emplace(Strings{probe_mode, library.path}, variables);
}

}  // namespace

HostInspector::HostInspector(const FileTree& tree, const EnvironmentVariables& shell_variables,
                             std::optional<Seconds> timeout)
    : tree_(&tree),
      shell_variables_(&shell_variables),
      node_(read_node(tree, shell_variables, timeout.value_or(k_base_driver_timeout))) {
  timeout_ = timeout.value_or(k_base_driver_timeout + k_driver_timeout_per_gpu * node_.gpus.size());
  LazyFileIndex files(tree);
  node_.driver_files = find_driver_files(files, shell_variables);
}

void HostInspector::start_probes() {
  const EnvironmentVariables& shell_variables = *shell_variables_;
  ProbeResults& results = node_.probe_results;
  results.cuda.detail = results.nvml.detail =
      results.proc.has_timed_out_or_crashed() ? "the driver is hung" : "its library was not found";
  // A probe would block on the same driver lock.
  if (results.proc.has_timed_out_or_crashed()) return;
  if (const DriverFile* nvml = find_installed_driver_library(node_, k_nvml)) {
    start_probe(nvml_probe_, "nvml", *nvml, shell_variables);
  }
  if (const DriverFile* libcuda = find_installed_driver_library(node_, k_libcuda)) {
    results.libcuda_path = libcuda->real_path;
    start_probe(cuda_probe_, "cuda", *libcuda, shell_variables);
  }
}

void HostInspector::record_driver_changes() {
  const auto lacks_device = [](const NodeGpu& gpu) {
    return gpu.device && gpu.device->access != DeviceAccess::accessible;
  };
  const bool is_set_up = node_.uvm_device.access == DeviceAccess::accessible &&
                         node_.control_device.access == DeviceAccess::accessible &&
                         std::ranges::none_of(node_.gpus, lacks_device);
  if (is_set_up || node_.gpus.empty() || !node_.device_setup_error.empty()) return;
  Node updated_node = read_node(*tree_, *shell_variables_, timeout_);
  if (updated_node.driver.version && !node_.driver.version) {
    updated_node.probe_side_effects.emplace_back("loaded the kernel driver");
  }
  if (updated_node.driver.is_uvm_loaded && !node_.driver.is_uvm_loaded) {
    updated_node.probe_side_effects.emplace_back("loaded nvidia-uvm");
  }
  for (const auto device_member : {&Node::control_device, &Node::uvm_device}) {
    if ((updated_node.*device_member).access == DeviceAccess::accessible &&
        (node_.*device_member).access != DeviceAccess::accessible) {
      updated_node.probe_side_effects.push_back("created " + (updated_node.*device_member).path);
    }
  }
  updated_node.driver_files = std::move(node_.driver_files);
  updated_node.probe_results = std::move(node_.probe_results);
  node_ = std::move(updated_node);
}

Node HostInspector::finish_inspection(const std::vector<int>& target_pids) && {
  const auto nvml_output =
      nvml_probe_ ? std::optional(nvml_probe_->wait_for_output(timeout_)) : std::nullopt;
  const auto cuda_output =
      cuda_probe_ ? std::optional(cuda_probe_->wait_for_output(timeout_)) : std::nullopt;
  if (cuda_output && !cuda_output->termination.has_timed_out_or_crashed()) record_driver_changes();
  if (nvml_output) apply_nvml_output(*nvml_output, target_pids, node_);
  if (cuda_output) apply_cuda_output(*cuda_output, node_);
  return std::move(node_);
}

}  // namespace cuvet
