#include "rules/unchecked_inputs.hpp"

#include "support/format.hpp"

namespace cuvet {

namespace {

void report_root_entries(const RootContext& context) {
  if (context.root.recipe_origin && find_generation(context.gpu.arch) == nullptr) {
    context.report_unchecked(
        context.gpu.name,
        "this GPU is newer than the catalogue; install the software, and run `cuvet check` on that",
        "");
  }
  for (const auto* entries : {&context.root.unchecked, &context.root.unknown_sonames}) {
    for (const Unchecked& item : *entries) {
      context.add_unchecked({context.format_path(item.subject), item.reason,
                             item.affects_verdict && context.root.feature.empty()});
    }
  }
}

void report_unreadable_objects(const RootContext& context) {
  context.root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
    const Binary& binary = object.get_binary();
    const std::string path = context.format_path(object.file.path);
    if (!binary.error.empty()) {
      context.report_unchecked(path, binary.error, usage.feature);
    } else if (binary.format == BinaryFormat::other || binary.format == BinaryFormat::script) {
      context.report_unchecked(path, "truncated or corrupt: not a shared library", usage.feature);
    } else if (binary.has_fatbin_section && !binary.contents) {
      context.report_unchecked(path, "its GPU code is not in the snapshot", usage.code_feature);
    }
  });
}

void report_unrecognized_code(const RootContext& context) {
  for (const auto& [unit, compatibility] : context.code_units) {
    const Binary& main_binary = unit->get_main_binary();
    if (context.machine.driver && is_windows_library_name(main_binary.path) &&
        !unit->modules.empty() && !find_required_cuda(main_binary.linkage.dll_imports)) {
      context.report_unchecked(
          "the driver",
          "a DLL imports no CUDA library that identifies its minimum driver; omit --driver", "");
    }
    const GpuCode& code = unit->get_main_binary().contents->code;
    const auto has_kernels = [](const ModuleGroup& group) {
      return !group.is_placeholder && group.storage != ModuleStorage::relocatable;
    };
    if (unit->nvidia_library == nullptr && unit->modules.empty() &&
        std::ranges::any_of(code, has_kernels)) {
      context.report_unchecked(context.format_path(unit->get_main_binary().path),
                               "its GPU code is neither machine code nor PTX", unit->feature);
    }
  }
}

void report_unreadable_compilers(const RootContext& context) {
  for (const Tool* tool : context.root.select_tools(context.gpu.arch)) {
    if (tool->candidates.empty()) continue;
    const Binary& selected = *tool->candidates.front().binary;
    const bool needs_version = tool->spec->name != "libdevice";
    if (selected.error.empty() && (selected.version || !needs_version)) continue;
    context.report_unchecked(
        context.format_path(tool->candidates.front().path),
        selected.error.empty() ? "its version is not in the file" : selected.error,
        tool->spec->feature);
  }
}

}  // namespace

void report_unreadable_files(const RootContext& context) {
  report_root_entries(context);
  report_unreadable_objects(context);
  report_unrecognized_code(context);
  report_unreadable_compilers(context);
  if (context.root.process.is_foreign_cpu() && context.root.process.get_cpu() != Cpu::other &&
      !context.software.target->artifact) {
    context.add_unchecked(
        {"the system's libraries",
         "none are installed for " + std::string(to_string(context.root.process.get_cpu())),
         false});
  }
}

void report_unprobed_driver(const NodeContext& context, bool has_unexplained_failure) {
  for (const DriverSearch& search : context.driver_searches) {
    const DriverFile* libcuda = find_libcuda(context.machine, search);
    if (libcuda != nullptr && !libcuda->error.empty()) {
      context.add_unchecked({libcuda->path, libcuda->error, search.feature.empty()});
    }
  }
  const DriverCall& call = context.node.probe_results.cuda;
  if (context.has_hardware() && call.status == DriverCall::Status::not_called &&
      has_unexplained_failure) {
    context.add_unchecked({"the driver", "it could not be called: " + call.detail});
  }
  if (context.has_standard_driver() &&
      context.node.probe_results.nvml.status == DriverCall::Status::not_called &&
      context.cuda_call.has_succeeded()) {
    context.add_unchecked({"MIG, compute mode and memory errors",
                           "NVML could not be called: " + context.node.probe_results.nvml.detail,
                           false});
  }
  if (context.has_standard_driver() && !context.node.kernel_log &&
      !context.cuda_call.has_succeeded()) {
    context.add_unchecked({"the kernel's log", "this user may not read it", false});
  }
}

}  // namespace cuvet
