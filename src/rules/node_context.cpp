#include "rules/node_context.hpp"

#include "fixes/variables.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

const Node& get_node_or_empty(const Machine& machine) {
  static const Node k_empty_node;
  return machine.node ? *machine.node : k_empty_node;
}

}  // namespace

NodeContext::NodeContext(const TargetContext& target_context, const Machine& target_machine,
                         MinimumDriver required_driver)
    : TargetContext(target_context),
      machine(target_machine),
      node(get_node_or_empty(target_machine)),
      execution_context(node.execution_context),
      variables(target_machine.get_variables_or(software.variables.get())),
      minimum_driver(std::move(required_driver)),
      visibility(compute_visibility(node, variables)),
      cuda_call(visibility.cuda_call),
      driver_searches(std::span(software.driver_searches)
                          .subspan(software.driver_searches.size() > 1 ? 1 : 0)) {}

void NodeContext::report_finding(Finding finding) const {
  if (finding.severity != Severity::note && machine.node) {
    finding.administrator_message = format_administrator_message(finding, node);
  }
  add_finding(std::move(finding));
}

void NodeContext::report_finding(Finding finding, const DriverSearch& search) const {
  if (!search.root_name.empty()) finding.roots = {search.root_name};
  if (!search.feature.empty()) {
    finding.severity = Severity::note;
    finding.feature = search.feature;
  }
  report_finding(std::move(finding));
}

const DeviceFile* NodeContext::find_device_with_access(DeviceAccess access) const {
  if (!visibility.accessible_gpus.empty() || cuda_call.has_succeeded()) return nullptr;
  if (!is_device_usable(node.control_device, node)) {
    return node.control_device.access == access ? &node.control_device : nullptr;
  }
  const DeviceFile* found = nullptr;
  for (const NodeGpu& gpu : node.gpus) {
    if (!gpu.device) continue;
    // A container has device files only for its assigned GPUs, and a job can open only its
    // allocated ones.
    const DeviceAccess state = gpu.device->access;
    if (state == DeviceAccess::accessible ||
        (state == DeviceAccess::permission_denied && access != state)) {
      return nullptr;
    }
    if (state == DeviceAccess::cgroup_denied && access == DeviceAccess::absent) return nullptr;
    if (state == access && found == nullptr) found = &*gpu.device;
  }
  return found;
}

bool NodeContext::is_libcuda_missing() const {
  return std::ranges::any_of(driver_searches, [&](const DriverSearch& search) {
    return search.feature.empty() && find_libcuda(machine, search) == nullptr;
  });
}

const DriverFile* NodeContext::find_off_path_libcuda() const {
  const auto found = std::ranges::find_if(node.driver_files, [](const DriverFile& file) {
    return file.name == k_libcuda && file.origin == DriverFile::Origin::outside_search_path &&
           !file.is_stub;
  });
  return found == node.driver_files.end() ? nullptr : &*found;
}

void NodeContext::add_driver_evidence(Finding& finding) const {
  if (cuda_call.has_error_code() || cuda_call.has_timed_out_or_crashed()) {
    finding.evidence.push_back(make_call_evidence(cuda_call));
  }
}

std::vector<Evidence> NodeContext::find_kernel_log_lines(const Strings& substrings) const {
  std::vector<Evidence> lines;
  for (const std::string& line : node.kernel_log.value_or(Strings())) {
    const auto is_in_line = [&](const std::string& substring) { return line.contains(substring); };
    if (std::ranges::any_of(substrings, is_in_line)) lines.push_back({"the kernel's log", line});
  }
  return lines;
}

void NodeContext::add_alternative_libcuda_fixes(Finding& finding, const DriverFile& file) const {
  const std::string directory = get_parent_path(file.path);
  if (file.origin == DriverFile::Origin::environment_variable) {
    finding.fixes.push_back(make_remove_directory_fix("remove its directory from the library path",
                                                      "LD_LIBRARY_PATH", directory, variables));
  }
  const auto valid_file = std::ranges::find_if(node.driver_files, [&](const DriverFile& other) {
    const bool is_compatible = execution_context.is_wsl
                                   ? !other.version
                                   : compute_driver_compatibility(other, node, visibility) ==
                                         DriverCompatibility::same_version;
    return other.name == file.name && !other.is_stub && other.real_path != file.real_path &&
           is_compatible;
  });
  if (valid_file == node.driver_files.end()) return;
  finding.evidence.push_back(
      {Location::from_file(valid_file->path), "is the host's driver library, and is not loaded"});
  if (file.origin == DriverFile::Origin::application) {
    finding.fixes.push_back({.summary = "load the host's driver library first",
                             .actions = {SetVariable{"LD_PRELOAD", valid_file->path}},
                             .skips_verification = true});
  }
  finding.fixes.push_back(make_prepend_directories_fix("put the host's driver library first",
                                                       "LD_LIBRARY_PATH",
                                                       {get_parent_path(valid_file->path)}));
}

std::string format_gpu_label(const NodeGpu& gpu) {
  return gpu.pci_address.empty() ? gpu.name : format_string("{} at {}", gpu.name, gpu.pci_address);
}

Evidence make_call_evidence(const DriverCall& call) {
  if (call.status == DriverCall::Status::timed_out) {
    return {Location::from_label(call.function), "had not returned after " + call.detail};
  }
  if (call.status == DriverCall::Status::crashed) {
    return {Location::from_label(call.function), "crashed: " + call.detail};
  }
  const bool is_cuda = !call.function.starts_with("cublas") && !call.function.starts_with("nvml");
  return {Location::from_label(call.function),
          "returns " +
              (is_cuda ? format_cuda_error(call.code) : format_string("status {}", call.code))};
}

}  // namespace cuvet
