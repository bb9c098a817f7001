#pragma once

#include "snapshot/snapshot.hpp"

// The snapshot schema, shared by serialization and deserialization. Saved snapshots depend on these
// keys and enum names: add new ones, but never change one without a migration.
namespace cuvet::snapshot_schema {

using EnumNames = std::vector<std::string_view>;

// Each list is indexed by enumerator value.
inline EnumNames get_enum_names(ContainerRuntime /*unused*/) {
  return {"none", "docker", "podman", "kubernetes", "apptainer", "other"};
}
inline EnumNames get_enum_names(DeviceAccess /*unused*/) {
  return {"absent", "open", "forbidden", "fenced"};
}
inline EnumNames get_enum_names(GpuState::ComputeMode /*unused*/) {
  return {"shared", "exclusive", "prohibited"};
}
inline EnumNames get_enum_names(KernelDriver::ModuleType /*unused*/) {
  return {"unknown", "proprietary", "open"};
}
inline EnumNames get_enum_names(DriverFile::Origin /*unused*/) {
  return {"by-software", "by-variable", "by-system", "off-path"};
}
inline EnumNames get_enum_names(DriverCall::Status /*unused*/) {
  return {"not-made", "answered", "hung", "crashed"};
}
inline EnumNames get_enum_names(LiveTestResult::Kind /*unused*/) {
  return {"start", "kernel", "module", "matmul"};
}
inline EnumNames get_enum_names(PythonEnvironment::Kind /*unused*/) {
  return {"plain", "venv", "conda"};
}
inline EnumNames get_enum_names(BinaryFormat /*unused*/) {
  return {"other", "program", "library", "object", "archive", "fatbin", "cubin", "ptx", "script"};
}
inline EnumNames get_enum_names(Cpu /*unused*/) {
  return {"other", "x86_64", "aarch64", "ppc64le"};
}
inline EnumNames get_enum_names(BinaryScanScope /*unused*/) {
  return {"fatbin-section", "everywhere"};
}
inline EnumNames get_enum_names(Codec /*unused*/) {
  return {"none", "lz4", "zstd"};
}
inline EnumNames get_enum_names(ModuleStorage /*unused*/) {
  return {"registered", "embedded", "relocatable"};
}

// Matches `T` when deserializing and `const T` when serializing.
template <typename Actual, typename T>
concept MaybeConst = std::same_as<std::remove_const_t<Actual>, T>;

void visit_fields(MaybeConst<EnvironmentVariables> auto& record, auto& visit_field) {
  visit_field("values", record.values);
  visit_field("working_folder", record.working_directory);
  visit_field("uncertain", record.uncertain);
}

void visit_fields(MaybeConst<ExecutionContext> auto& record, auto& visit_field) {
  visit_field("container", record.container);
  visit_field("wsl", record.is_wsl);
  visit_field("jetson", record.is_jetson);
  visit_field("has_slurm", record.has_slurm);
  visit_field("job", record.job_id);
  visit_field("node_name", record.node_name);
  visit_field("job_has_gpu", record.job_has_gpu);
  visit_field("on_job_node", record.is_on_job_node);
}

void visit_fields(MaybeConst<DeviceFile> auto& record, auto& visit_field) {
  visit_field("path", record.path);
  visit_field("access", record.access);
  visit_field("major", record.major);
  visit_field("mode", record.mode);
  visit_field("group", record.group);
}

void visit_fields(MaybeConst<GpuState> auto& record, auto& visit_field) {
  visit_field("error", record.error);
  visit_field("brand", record.brand);
  visit_field("sharing", record.compute_mode);
  visit_field("other_processes", record.other_process_count);
  visit_field("mig", record.is_mig_enabled);
  visit_field("mig_instances", record.mig_instances);
  visit_field("uncorrected_errors", record.uncorrected_error_count);
  visit_field("needs_reset", record.needs_reset);
  visit_field("remapping_failed", record.has_remapping_failure);
  visit_field("awaits_fabric", record.is_fabric_pending);
}

void visit_fields(MaybeConst<NodeGpu> auto& record, auto& visit_field) {
  visit_field("address", record.pci_address);
  visit_field("name", record.name);
  visit_field("arch", record.arch);
  visit_field("uuid", record.uuid);
  visit_field("bound_to", record.bound_driver);
  visit_field("listed", record.is_listed_by_driver);
  visit_field("device", record.device);
  visit_field("state", record.state);
}

void visit_fields(MaybeConst<KernelDriver> auto& record, auto& visit_field) {
  visit_field("version", record.version);
  visit_field("flavour", record.module_type);
  visit_field("uvm_loaded", record.is_uvm_loaded);
  visit_field("uvm_major", record.uvm_major);
  visit_field("makes_device_files", record.creates_device_files);
  visit_field("switches", record.nvswitch_count);
  visit_field("fabric_manager_runs", record.is_fabric_manager_running);
  visit_field("installed_for", record.installed_kernel_releases);
  visit_field("secure_boot", record.has_secure_boot);
}

void visit_fields(MaybeConst<ForwardCompatNote> auto& record, auto& visit_field) {
  visit_field("branches", record.branches);
  visit_field("brands", record.brands);
}

void visit_fields(MaybeConst<DriverFile> auto& record, auto& visit_field) {
  visit_field("name", record.name);
  visit_field("path", record.path);
  visit_field("real_path", record.real_path);
  visit_field("found", record.origin);
  visit_field("reason", record.reason);
  visit_field("version", record.version);
  visit_field("stub", record.is_stub);
  visit_field("note", record.forward_note);
  visit_field("error", record.error);
}

void visit_fields(MaybeConst<DriverCall> auto& record, auto& visit_field) {
  visit_field("end", record.status);
  visit_field("code", record.code);
  visit_field("function", record.function);
  visit_field("detail", record.detail);
}

void visit_fields(MaybeConst<ProbeResults> auto& record, auto& visit_field) {
  visit_field("proc", record.proc);
  visit_field("nvml", record.nvml);
  visit_field("cuda", record.cuda);
  visit_field("library", record.libcuda_path);
  visit_field("shown", record.visible_uuids);
}

void visit_fields(MaybeConst<LiveTestResult> auto& record, auto& visit_field) {
  visit_field("kind", record.kind);
  visit_field("root", record.root);
  visit_field("gpu", record.gpu_uuid);
  visit_field("file", record.file);
  visit_field("call", record.call);
  visit_field("wrong", record.incorrect_result);
}

void visit_fields(MaybeConst<Node> auto& record, auto& visit_field) {
  visit_field("host", record.hostname);
  visit_field("kernel", record.kernel_release);
  visit_field("cpu", record.cpu);
  visit_field("setting", record.execution_context);
  visit_field("variables", record.variables);
  visit_field("is_of_sweep", record.is_from_fleet_job);
  visit_field("gpus", record.gpus);
  visit_field("driver", record.driver);
  visit_field("control", record.control_device);
  visit_field("uvm", record.uvm_device);
  visit_field("cannot_set_up", record.device_setup_error);
  visit_field("kernel_log", record.kernel_log);
  visit_field("shared_memory", record.shared_memory_bytes);
  visit_field("locked_memory", record.locked_memory_limit);
  visit_field("engine_without_gpus", record.engine_without_toolkit);
  visit_field("has_mps", record.has_mps);
  visit_field("driver_files", record.driver_files);
  visit_field("answers", record.probe_results);
  visit_field("trials", record.live_test_results);
  visit_field("changes", record.probe_side_effects);
}

void visit_fields(MaybeConst<Unchecked> auto& record, auto& visit_field) {
  visit_field("what", record.subject);
  visit_field("why", record.reason);
  visit_field("decides", record.affects_verdict);
}

void visit_fields(MaybeConst<Requirement> auto& record, auto& visit_field) {
  visit_field("name", record.name);
  visit_field("range", record.range);
  visit_field("only_with", record.required_by_extra);
  visit_field("extras", record.extras);
}

void visit_fields(MaybeConst<PackageFile> auto& record, auto& visit_field) {
  visit_field("path", record.path);
  visit_field("size", record.size);
}

void visit_fields(MaybeConst<Package> auto& record, auto& visit_field) {
  visit_field("name", record.name);
  visit_field("version", record.version_text);
  visit_field("from_conda", record.is_from_conda);
  visit_field("build", record.build_string);
  visit_field("site", record.site_directory);
  visit_field("requirements", record.requirements);
  visit_field("binaries", record.binaries);
  visit_field("programs", record.programs);
  visit_field("gpu_files", record.gpu_files);
  visit_field("error", record.error);
}

void visit_fields(MaybeConst<PythonEnvironment> auto& record, auto& visit_field) {
  visit_field("kind", record.kind);
  visit_field("prefix", record.prefix);
  visit_field("interpreter", record.interpreter);
  visit_field("python", record.python);
  visit_field("search_path", record.search_path);
  visit_field("editable_modules", record.editable_modules);
  visit_field("packages", record.packages);
}

void visit_fields(MaybeConst<Target> auto& record, auto& visit_field) {
  visit_field("path", record.path);
  visit_field("is_folder", record.is_directory);
  visit_field("environment", record.environment);
  visit_field("files", record.files);
  visit_field("other_files", record.other_files);
  visit_field("mapped", record.mapped_libraries);
  visit_field("unchecked", record.unchecked);
}

void visit_fields(MaybeConst<Linkage> auto& record, auto& visit_field) {
  visit_field("soname", record.soname);
  visit_field("needed", record.needed);
  visit_field("dll_imports", record.dll_imports);
  visit_field("rpath", record.rpath);
  visit_field("runpath", record.runpath);
  visit_field("no_default_folders", record.skips_default_directories);
  visit_field("versions_needed", record.versions_needed);
  visit_field("versions_defined", record.versions_defined);
  visit_field("imports", record.imports);
  visit_field("exports", record.export_hashes);
}

void visit_fields(MaybeConst<ImageStatistics> auto& record, auto& visit_field) {
  visit_field("kind", record.image.kind);
  visit_field("arch", record.image.arch);
  visit_field("isa", record.image.isa);
  visit_field("abi", record.image.abi);
  visit_field("codec", record.image.codec);
  visit_field("count", record.count);
  visit_field("bytes", record.uncompressed_bytes);
  visit_field("stored_bytes", record.stored_bytes);
}

void visit_fields(MaybeConst<ModuleGroup> auto& record, auto& visit_field) {
  visit_field("section", record.section);
  visit_field("storage", record.storage);
  visit_field("placeholder", record.is_placeholder);
  visit_field("modules", record.module_count);
  visit_field("images", record.images);
}

void visit_fields(MaybeConst<BinaryContents> auto& record, auto& visit_field) {
  visit_field("code", record.code);
  visit_field("search", record.scan_scope);
  visit_field("runtime", record.runtime_version);
}

void visit_fields(MaybeConst<Binary> auto& record, auto& visit_field) {
  visit_field("path", record.path);
  visit_field("identity", record.file_id);
  visit_field("size", record.size);
  visit_field("executable", record.is_executable);
  visit_field("format", record.format);
  visit_field("cpu", record.cpu);
  visit_field("linkage", record.linkage);
  visit_field("has_fatbin_section", record.has_fatbin_section);
  visit_field("is_driver_stub", record.is_driver_stub);
  visit_field("forward_note", record.forward_note);
  visit_field("version", record.version);
  visit_field("contents", record.contents);
  visit_field("error", record.error);
  // Schema 1 has no key for this flag, so it is restored from the message.
  if constexpr (std::same_as<decltype(record), Binary&>) {
    record.is_permission_denied = record.error == "permission denied";
  }
}

void visit_fields(MaybeConst<DirectoryListing> auto& record, auto& visit_field) {
  visit_field("path", record.path);
  visit_field("names", record.names);
  visit_field("error", record.error);
}

void visit_fields(MaybeConst<LoaderConfig> auto& record, auto& visit_field) {
  visit_field("cache", record.cache);
  visit_field("preload", record.preload);
}

void visit_fields(MaybeConst<Inventory> auto& record, auto& visit_field) {
  visit_field("folders", record.directories);
  visit_field("real_paths", record.real_paths);
  visit_field("binaries", record.binaries);
  visit_field("lines", record.lines);
  visit_field("loader", record.loader);
}

void visit_fields(MaybeConst<SavedSoftware> auto& record, auto& visit_field) {
  visit_field("target", record.target);
  visit_field("variables", record.variables);
  visit_field("is_whole_shell", record.is_default_target);
  visit_field("inventory", record.inventory);
}

void visit_fields(MaybeConst<Snapshot> auto& record, auto& visit_field) {
  visit_field("taken", record.capture_time);
  visit_field("machine", record.node);
  visit_field("software", record.software);
}

}  // namespace cuvet::snapshot_schema
