#include "analysis/driver_requirements.hpp"
#include "fixes/replace.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

using KernelModuleType = KernelDriver::ModuleType;

Finding make_driver_missing_finding(std::string summary) {
  return {
      .rule_id = RuleId::driver_missing,
      .summary = std::move(summary),
      .symptoms = {"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver"},
      .deduplication_key = "the driver"};
}

void add_driver_install_fix(const NodeContext& context, const Gpu& gpu, Finding& finding) {
  const MinimumDriver table_minimum{get_cuda_table().releases.front().ptx_driver};
  const MinimumDriver gpu_minimum =
      std::max(compute_minimum_driver(compute_driver_requirements(gpu)), table_minimum);
  auto fix = make_install_driver_fix(std::max(context.minimum_driver, gpu_minimum), gpu);
  if (!fix) fix = make_install_driver_fix(gpu_minimum, gpu);
  if (fix) finding.fixes.push_back(std::move(*fix));
}

void check_driver_branch(const NodeContext& context, const Gpu& gpu) {
  const int last_branch = get_last_driver_branch(gpu.arch);
  if (last_branch == 0 || context.machine.driver.major() <= last_branch) return;
  Finding finding = make_driver_missing_finding(
      format_string("driver {} no longer supports this GPU", context.machine.driver.get_text()));
  finding.basis = Basis::documented;
  finding.evidence = {
      {Location::from_gpu(gpu.name), format_string("{}, last supported by branch {}",
                                                   find_generation(gpu.arch)->name, last_branch)}};
  add_driver_install_fix(context, gpu, finding);
  context.report_finding(std::move(finding));
}

void check_kernel_module_type(const NodeContext& context, const Gpu& gpu) {
  constexpr int k_min_open_module_arch = 75;
  constexpr int k_min_open_only_arch = 100;
  const KernelModuleType module_type = context.node.driver.module_type;
  const bool requires_open_modules =
      module_type == KernelModuleType::proprietary && gpu.arch.number >= k_min_open_only_arch;
  if (!requires_open_modules &&
      (module_type != KernelModuleType::open || gpu.arch.number >= k_min_open_module_arch)) {
    return;
  }
  Finding finding = make_driver_missing_finding(
      format_string("this GPU needs the {} kernel modules, and the other kind is loaded",
                    requires_open_modules ? "open" : "proprietary"));
  finding.symptoms = {"No devices were found"};
  finding.evidence = {
      {Location::from_gpu(gpu.name), "compute capability " + gpu.arch.format_dotted()},
      {"the kernel module", requires_open_modules ? "is the proprietary one" : "is the open one"}};
  add_node_fixes(finding, context.node,
                 requires_open_modules ? NodeFixId::install_open_modules
                                       : NodeFixId::install_proprietary_modules);
  context.report_finding(std::move(finding));
}

void check_unloaded_driver(const NodeContext& context) {
  const NodeGpu& gpu = context.node.gpus.front();
  const KernelDriver& driver = context.node.driver;
  const bool is_built = contains(driver.installed_kernel_releases, context.node.kernel_release);
  // libcuda would load the module on first use, but the probe could not call it.
  if (is_built && context.node.device_setup_error.empty() &&
      context.cuda_call.status == DriverCall::Status::not_called && gpu.bound_driver.empty() &&
      !driver.has_secure_boot && !context.is_libcuda_missing()) {
    return;
  }
  Finding finding =
      make_driver_missing_finding("the GPU is present, but NVIDIA's kernel driver is not loaded");
  finding.evidence = {{Location::from_gpu(format_gpu_label(gpu)), "is on the PCI bus"},
                      {Location::from_file("/proc/driver/nvidia/version"), "is absent"}};
  const auto rejection_lines =
      context.find_kernel_log_lines({"Legacy drivers", "not supported by"});
  finding.evidence.append_range(rejection_lines);
  const auto add_cause = [&](const std::string& reason, Evidence evidence, NodeFixId node_fix_id) {
    finding.summary += ": " + reason;
    finding.evidence.push_back(std::move(evidence));
    add_node_fixes(finding, context.node, node_fix_id);
  };
  if (!gpu.bound_driver.empty() && gpu.bound_driver != "nvidia") {
    add_cause(
        gpu.bound_driver + " is bound to the GPU",
        {Location::from_gpu(gpu.pci_address), "is bound to " + gpu.bound_driver},
        gpu.bound_driver == "nouveau" ? NodeFixId::blacklist_nouveau : NodeFixId::unbind_driver);
  } else if (!is_built && !driver.installed_kernel_releases.empty()) {
    add_cause(
        "it was not built for this kernel",
        {Location::from_file("/lib/modules"),
         format_string("has it for {}, and not for {}",
                       format_list(driver.installed_kernel_releases), context.node.kernel_release)},
        NodeFixId::build_module);
  } else if (is_built && rejection_lines.empty()) {
    add_node_fixes(finding, context.node, NodeFixId::load_driver);
    if (driver.has_secure_boot) {
      finding.basis = Basis::suspected;
      add_cause("Secure Boot may reject it", {"Secure Boot", "is on"}, NodeFixId::sign_module);
    }
  }
  const bool needs_install = finding.fixes.empty() || (gpu.bound_driver == "nouveau" && !is_built);
  if (needs_install) {
    const size_t existing_fix_count = finding.fixes.size();
    add_driver_install_fix(context, {gpu.name, gpu.arch}, finding);
    std::ranges::rotate(finding.fixes,
                        finding.fixes.begin() + static_cast<ptrdiff_t>(existing_fix_count));
  }
  context.report_finding(std::move(finding));
}

void check_user_space_driver(const NodeContext& context) {
  const bool has_host_devices = !context.execution_context.is_in_container() ||
                                context.execution_context.container == ContainerRuntime::apptainer;
  const DeviceFile* missing_device = context.find_device_with_access(DeviceAccess::absent);
  if (context.is_libcuda_missing() && !context.execution_context.is_in_container() &&
      context.find_off_path_libcuda() == nullptr) {
    Finding finding = make_driver_missing_finding(
        "the kernel driver is loaded, but its libcuda is not installed");
    finding.symptoms = {"libcuda.so.1: cannot open shared object file",
                        "Found no NVIDIA driver on your system"};
    finding.evidence = {{"the kernel module", context.node.driver.version.get_text()},
                        {Location::from_file(std::string(k_libcuda)), "is on no search path"}};
    add_node_fixes(finding, context.node, NodeFixId::install_libcuda);
    context.report_finding(std::move(finding));
  } else if (missing_device != nullptr && has_host_devices && !context.is_libcuda_missing()) {
    Finding finding = make_driver_missing_finding(
        "the kernel driver is loaded, but its device files were never created");
    finding.evidence = {
        {Location::from_file(missing_device->path), missing_device->format_access()}};
    if (!context.node.device_setup_error.empty()) {
      finding.evidence.push_back(
          {"libcuda", "cannot create it: " + context.node.device_setup_error});
    }
    add_node_fixes(finding, context.node, NodeFixId::create_device_files);
    add_node_fixes(finding, context.node, NodeFixId::exclude_node);
    context.report_finding(std::move(finding));
  }
}

}  // namespace

void check_driver_missing(const NodeContext& context) {
  if (!context.machine.node) {
    for (const Gpu& gpu : context.machine.gpus) check_driver_branch(context, gpu);
  }
  if (context.node.gpus.empty() || context.execution_context.is_wsl ||
      context.execution_context.is_jetson) {
    return;
  }
  if (!context.node.driver.version) {
    return context.cuda_call.has_succeeded() ? void() : check_unloaded_driver(context);
  }
  for (const Gpu& gpu :
       context.cuda_call.has_succeeded() ? std::vector<Gpu>() : context.machine.gpus) {
    check_driver_branch(context, gpu);
    check_kernel_module_type(context, gpu);
  }
  check_user_space_driver(context);
}

void check_unexplained_driver_error(const NodeContext& context) {
  if (!context.has_hardware() || !context.cuda_call.has_error_code()) return;
  Finding finding =
      make_driver_missing_finding("the driver fails to initialize CUDA, and no cause was found");
  finding.basis = Basis::suspected;
  finding.symptoms.clear();
  context.add_driver_evidence(finding);
  add_node_fixes(finding, context.node, NodeFixId::exclude_node);
  add_node_fixes(finding, context.node, NodeFixId::read_kernel_log);
  context.report_finding(std::move(finding));
}

}  // namespace cuvet
