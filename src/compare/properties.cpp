#include "compare/properties.hpp"

#include "rules/node_context.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_node_status(const DriverCall& call) {
  if (call.status == DriverCall::Status::not_called) return "not called: " + call.detail;
  return call.has_succeeded() ? "succeeds" : make_call_evidence(call).text;
}

std::string format_node_status(const NodeGpu& gpu) {
  Strings parts{gpu.name};
  if (gpu.arch.number != 0) parts.push_back(gpu.arch.get_sm_name());
  if (!gpu.is_listed_by_driver) parts.emplace_back("not in the driver's list");
  if (gpu.device && gpu.device->access != DeviceAccess::accessible) {
    parts.push_back(gpu.device->path + " " + gpu.device->format_access());
  }
  const GpuState state = gpu.state.value_or(GpuState());
  if (state.error != 0) parts.push_back(format_string("NVML status {}", state.error));
  if (state.is_mig_enabled) {
    parts.push_back(format_count(state.mig_instances.size(), "MIG instance"));
  }
  if (state.compute_mode != GpuState::ComputeMode::shared) {
    parts.emplace_back(state.compute_mode == GpuState::ComputeMode::exclusive ? "exclusive"
                                                                              : "prohibited");
  }
  if (state.uncorrected_error_count > 0) {
    parts.push_back(format_count(state.uncorrected_error_count, "memory error"));
  }
  if (state.needs_reset) parts.emplace_back("needs a reset");
  return join(parts, ", ");
}

std::string format_node_status(const KernelDriver& driver) {
  if (!driver.version) return "not loaded";
  return driver.version.get_text() +
         (driver.module_type == KernelDriver::ModuleType::open ? ", open modules" : "");
}

Property make_file_property(const std::string& name, const std::string& value,
                            const std::string& path) {
  return {.name = name, .value = value, .locations = {Location::from_file(path)}};
}

Property make_device_property(const DeviceFile& device) {
  return make_file_property(device.path, device.format_access(), device.path);
}

Property make_call_property(const char* name, const DriverCall& call) {
  return {.name = name,
          .value = format_node_status(call),
          .locations = {name, Location::from_label(call.function)}};
}

Property make_gpu_property(size_t index, const NodeGpu& gpu) {
  return {format_string("GPU {}", index),
          format_node_status(gpu),
          Property::Kind::gpu,
          {Location::from_gpu(gpu.name), Location::from_gpu(format_gpu_label(gpu))}};
}

Property make_package_property(const Software& software, const Package& package) {
  Property property{.name = package.name,
                    .value = std::string(trim(package.version_text + " " + package.build_string)),
                    .locations = {Location::from_package(package.get_label())}};
  for (const PackageFile& file : package.binaries) {
    property.locations.push_back(software.locate_file(file.path));
  }
  for (const Root& root : software.roots) {
    if (root.package == &package) append_unique(property.root_names, root.name);
  }
  return property;
}

}  // namespace

std::vector<Property> list_properties(const Node& node) {
  const ExecutionContext& context = node.execution_context;
  const std::string description = context.format_description();
  std::vector<Property> properties{
      {"host", node.hostname, Property::Kind::hostname},
      make_file_property("kernel", node.kernel_release, "/lib/modules"),
      {"setting", description.empty() ? "no container or job" : description}};
  for (size_t index = 0; index < node.gpus.size(); ++index) {
    properties.push_back(make_gpu_property(index, node.gpus[index]));
  }
  if (!context.is_jetson) {
    properties.push_back(
        {"driver",
         format_node_status(node.driver),
         Property::Kind::driver,
         {"the kernel module", Location::from_file("/proc/driver/nvidia/version")}});
  }
  properties.push_back(make_device_property(node.control_device));
  if (!context.is_wsl && !context.is_jetson) {
    properties.push_back(
        make_file_property("nvidia-uvm", node.driver.is_uvm_loaded ? "is loaded" : "is not loaded",
                           node.uvm_device.path));
    properties.push_back(make_device_property(node.uvm_device));
  }
  if (const std::optional<bool>& is_running = node.driver.is_fabric_manager_running) {
    properties.push_back({.name = "nv-fabricmanager",
                          .value = *is_running ? "is running" : "is not running",
                          .locations = {"nv-fabricmanager"}});
  }
  for (const std::string_view name : {k_libcuda, k_libcuda_link, k_nvml}) {
    const auto file = std::ranges::find(node.driver_files, name, &DriverFile::name);
    if (file == node.driver_files.end()) continue;
    Property& property = properties.emplace_back(make_file_property(
        file->name, file->path + ": " + make_driver_evidence(*file).text, file->path));
    property.locations.push_back(Location::from_file(file->name));
  }
  properties.push_back(make_call_property("cuInit", node.probe_results.cuda));
  properties.push_back(make_call_property("NVML", node.probe_results.nvml));
  if (node.shared_memory_bytes != 0) {
    properties.push_back(
        make_file_property("/dev/shm", format_byte_size(node.shared_memory_bytes), "/dev/shm"));
  }
  return properties;
}

std::vector<Property> list_properties(const EnvironmentVariables& variables) {
  std::vector<Property> properties;
  for (const auto& [name, value] : filter_cuda_variables(variables).values) {
    if (name == "HOME") continue;
    properties.push_back({name,
                          value.empty() ? "''" : value,
                          Property::Kind::variable,
                          {Location::from_variable(name)}});
  }
  return properties;
}

std::vector<Property> list_properties(const Software& software) {
  std::vector<Property> properties = list_properties(*software.variables);
  if (software.target->environment) {
    properties.push_back({"Python", software.target->environment->python.get_text()});
  }
  const auto add_file_property = [&](const std::string& name, const Root& root,
                                     const FileCandidate& candidate) {
    const Version& version = candidate.binary->version;
    const Location location = software.locate_file(candidate.path);
    const Property property{
        .name = format_string("{} for {}", name, root.id),
        .value = to_string(location) + (version ? " (" + version.get_text() + ")" : ""),
        .locations = {location}};
    if (!std::ranges::contains(properties, property.name, &Property::name)) {
      properties.push_back(property);
    }
  };
  for (const Root& root : software.roots) {
    root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
      if (usage.library != nullptr || !object.shadowed.empty() ||
          !object.missing_versions.empty()) {
        add_file_property(get_library_stem(get_file_name(object.file.path)), root, object.file);
      }
    });
    for (const MissingLibrary& missing : root.missing_libraries) {
      properties.push_back(
          make_file_property(format_string("{} for {}", get_library_stem(missing.name), root.id),
                             missing.name + " is not found", missing.name));
    }
    for (const Tool& tool : root.tools) {
      if (!tool.candidates.empty() && tool.spec->library.empty()) {
        add_file_property(tool.spec->name, root, tool.candidates.front());
      }
    }
  }
  return properties;
}

std::vector<Property> list_package_properties(const Software& software, bool include_all) {
  std::vector<Property> properties;
  if (!software.target->environment) return properties;
  for (const Package& package : software.target->environment->packages) {
    const bool is_cuda_package = find_framework_by_package(package.name) != nullptr ||
                                 find_library_by_package(package.name) != nullptr ||
                                 std::ranges::contains(software.roots, &package, &Root::package);
    if ((include_all || is_cuda_package) &&
        !std::ranges::contains(properties, package.name, &Property::name)) {
      properties.push_back(make_package_property(software, package));
    }
  }
  return properties;
}

}  // namespace cuvet
