#include "rules/registry.hpp"
#include "support/format.hpp"

// CUDA needs the kernel module nvidia-uvm (unified memory) and its device file /dev/nvidia-uvm.
// Without them, cuInit fails with error 999 although nvidia-smi works.
namespace cuvet {
namespace {

Finding make_uvm_finding(const NodeContext& context, std::string summary) {
  Finding finding{
      .rule_id = RuleId::uvm_unavailable,
      .summary = std::move(summary),
      .symptoms = {"CUDA unknown error", "cuInit: CUDA_ERROR_UNKNOWN"},
      .remarks = {"nvidia-smi does not use nvidia-uvm, so it looks healthy; PyTorch's hint about "
                  "changing variables is printed for any error 999, and does not apply"}};
  context.add_driver_evidence(finding);
  return finding;
}

void report_uvm_finding(const NodeContext& context, Finding finding, NodeFixId node_fix_id) {
  add_node_fixes(finding, context.node, node_fix_id);
  add_node_fixes(finding, context.node, NodeFixId::exclude_node);
  context.report_finding(std::move(finding));
}

// cuvet's own call to the driver can load the module or create the device file, which hides the
// fault.
void report_probe_side_effects(const NodeContext& context) {
  if (context.node.probe_side_effects.empty()) return;
  Finding finding{
      .rule_id = RuleId::uvm_unavailable,
      .severity = Severity::note,
      .summary = format_string(
          "starting the driver {}, as any CUDA program would; inside a container it could not have",
          format_list(context.node.probe_side_effects)),
      .deduplication_key = "probe side effects"};
  add_node_fixes(finding, context.node, NodeFixId::load_uvm);
  context.report_finding(std::move(finding));
}

}  // namespace

void check_uvm_unavailable(const NodeContext& context) {
  report_probe_side_effects(context);
  if (!context.has_standard_driver() || context.visibility.accessible_gpus.empty() ||
      context.cuda_call.has_succeeded()) {
    return;
  }
  const DeviceFile& file = context.node.uvm_device;
  const KernelDriver& driver = context.node.driver;
  // The module gets a new major number each time that it loads, so an older device file can be
  // stale.
  const bool is_wrong_device = file.access == DeviceAccess::accessible &&
                               file.major != driver.uvm_major &&
                               (context.cuda_call.has_result_code(cuda_error::k_unknown) ||
                                context.cuda_call.status == DriverCall::Status::not_called);
  if (file.access == DeviceAccess::permission_denied ||
      (is_device_usable(file, context.node) && !is_wrong_device)) {
    return;
  }
  // libcuda never tries to load nvidia-uvm if initialization fails earlier.
  const bool was_needed = !context.cuda_call.has_error_code() ||
                          context.cuda_call.has_result_code(cuda_error::k_unknown);
  if (!was_needed && file.access == DeviceAccess::absent &&
      context.node.device_setup_error.empty()) {
    return;
  }

  Finding finding = make_uvm_finding(
      context, driver.is_uvm_loaded
                   ? "the device of nvidia-uvm, which CUDA needs, is not usable"
                   : "the kernel module nvidia-uvm, which CUDA needs, is not loaded");
  const std::string state =
      is_wrong_device && file.major != 0
          ? format_string("is device {}, but the module is {}", file.major, driver.uvm_major)
          : file.format_access();
  finding.evidence.insert(finding.evidence.begin(), {Location::from_file(file.path), state});
  if (!context.node.device_setup_error.empty()) {
    finding.evidence.push_back({"libcuda", "cannot fix that: " + context.node.device_setup_error});
  }
  report_uvm_finding(context, std::move(finding), NodeFixId::load_uvm);
}

// A fallback rule: error 999 has no other explanation, though the module and its device are
// present.
void check_uvm_unresponsive(const NodeContext& context) {
  if (!context.has_standard_driver() || !context.cuda_call.has_result_code(cuda_error::k_unknown)) {
    return;
  }
  Finding finding = make_uvm_finding(
      context, "nvidia-uvm is loaded but seems unresponsive, as after a suspend or a GPU fault");
  const auto lines = context.find_kernel_log_lines({"global fatal error"});
  finding.basis = lines.empty() ? Basis::suspected : Basis::observed;
  finding.evidence.append_range(lines);
  finding.evidence.push_back(
      {Location::from_file(context.node.uvm_device.path), context.node.uvm_device.format_access()});
  report_uvm_finding(context, std::move(finding), NodeFixId::reload_uvm);
}

}  // namespace cuvet
