#include "analysis/driver_selection.hpp"

namespace cuvet {
namespace {

using DriverFileOrigin = DriverFile::Origin;

bool is_on_library_path(const DriverFile& file, const EnvironmentVariables& shell_variables) {
  const Strings directories =
      PathContext{.working_directory = shell_variables.working_directory}.expand_path_list(
          shell_variables.get_value("LD_LIBRARY_PATH"), ":;");
  // `file.path` has its symlinks resolved and may not match, so the real driver counts whenever any
  // directory is listed.
  return contains(directories, get_parent_path(file.path)) ||
         (!file.is_stub && !file.is_compat() && !directories.empty());
}

bool is_consumer_gpu(const NodeGpu& gpu, const ForwardCompatNote* note) {
  if (note != nullptr && gpu.state && gpu.state->brand != 0) {
    return !contains(note->brands, gpu.state->brand);
  }
  const std::string name = to_lowercase(gpu.name);
  return name.contains("geforce") || name.contains("titan");
}

}  // namespace

std::vector<const DriverFile*> find_driver_candidates(const Machine& machine,
                                                      const DriverSearch& search,
                                                      std::string_view name) {
  const bool is_other_host = !machine.node || machine.variables_override;
  std::vector<const DriverFile*> candidates;
  for (const DriverFile& file : search.files) {
    const bool is_local_driver =
        file.origin == DriverFileOrigin::environment_variable && !file.is_stub && !file.is_compat();
    if (file.name == name && !(is_other_host && is_local_driver)) candidates.push_back(&file);
  }
  if (!machine.node) return candidates;
  for (const DriverFile& file : machine.node->driver_files) {
    const bool is_on_search_path =
        file.origin == DriverFileOrigin::system_search_path ||
        (file.origin == DriverFileOrigin::environment_variable && machine.variables_override &&
         is_on_library_path(file, *machine.variables_override));
    if (file.name == name && is_on_search_path) candidates.push_back(&file);
  }
  return candidates;
}

const DriverFile* find_libcuda(const Machine& machine, const DriverSearch& search) {
  auto candidates = find_driver_candidates(machine, search,
                                           search.opens_driver_link ? k_libcuda_link : k_libcuda);
  if (candidates.empty()) candidates = find_driver_candidates(machine, search, k_libcuda);
  return candidates.empty() ? nullptr : candidates.front();
}

DriverCompatibility compute_driver_compatibility(const DriverFile& libcuda, const Node& node,
                                                 const GpuVisibility& visibility) {
  const Version& kernel_driver = node.driver.version;
  if (!libcuda.version || !kernel_driver || libcuda.version == kernel_driver ||
      node.execution_context.is_wsl) {
    return DriverCompatibility::same_version;
  }
  if (libcuda.real_path == node.probe_results.libcuda_path &&
      node.probe_results.cuda.has_succeeded()) {
    return DriverCompatibility::forward_compatible;
  }
  const ForwardCompatNote* note = libcuda.forward_note ? &*libcuda.forward_note : nullptr;
  if (libcuda.version < kernel_driver ||
      (note != nullptr && !contains(note->branches, kernel_driver.major()))) {
    return DriverCompatibility::mismatch;
  }
  const auto is_consumer = [&](const NodeGpu* gpu) { return is_consumer_gpu(*gpu, note); };
  if (std::ranges::any_of(visibility.visible_gpus, is_consumer)) {
    return DriverCompatibility::unsupported_gpu;
  }
  return note == nullptr ? DriverCompatibility::unknown : DriverCompatibility::forward_compatible;
}

Evidence make_driver_evidence(const DriverFile& file) {
  const std::string description = file.is_stub   ? "a stub"
                                  : file.version ? file.version.get_text()
                                                 : "the driver";
  return {Location::from_file(file.path), description + ", by " + file.reason};
}

}  // namespace cuvet
