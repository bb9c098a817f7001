#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

void report_hardware_fault(const NodeContext& context, Finding finding) {
  finding.rule_id = RuleId::gpu_hardware_fault;
  if (finding.severity == Severity::error) context.add_driver_evidence(finding);
  add_node_fixes(finding, context.node, NodeFixId::exclude_node);
  add_node_fixes(
      finding, context.node,
      finding.basis == Basis::suspected ? NodeFixId::read_kernel_log : NodeFixId::reset_gpu);
  context.report_finding(std::move(finding));
}

// An Xid line has the PCI address without the function number: NVRM: Xid (PCI:0000:05:00): 79
std::string find_logged_fault(const NodeContext& context, const NodeGpu& gpu,
                              std::vector<Evidence>& evidence) {
  if (gpu.pci_address.empty()) return "";
  std::string first_fault;
  for (const Evidence& line :
       context.find_kernel_log_lines({gpu.pci_address.substr(0, gpu.pci_address.find('.'))})) {
    std::string description;
    if (const size_t number_offset = line.text.find("): ");
        line.text.contains("Xid (") && number_offset != std::string::npos) {
      description = find_fatal_xid_summary(
                        static_cast<int>(parse_integer(line.text.substr(number_offset + 3))))
                        .value_or("");
    } else if (line.text.contains("fallen off the bus")) {
      description = "it has fallen off the bus";
    } else if (line.text.contains("RmInitAdapter failed")) {
      description = "the driver could not initialize it";
    }
    if (description.empty()) continue;
    evidence.push_back(line);
    if (first_fault.empty()) first_fault = description;
  }
  return first_fault;
}

std::string get_state_fault(const GpuState& state) {
  if (state.error == nvml_error::k_gpu_lost || state.error == nvml_error::k_unknown) {
    return "NVML cannot reach it";
  }
  if (state.error == nvml_error::k_reset_required || state.needs_reset) {
    return "the driver requires a reset";
  }
  return state.has_remapping_failure ? "it has faulty memory that could not be retired" : "";
}

bool is_device_inaccessible(const NodeGpu& gpu) {
  return gpu.device && gpu.device->access != DeviceAccess::accessible;
}

std::optional<Finding> find_gpu_fault(const NodeContext& context, const NodeGpu& gpu) {
  const bool is_visible = contains(context.visibility.visible_gpus, &gpu);

  const bool is_responsive = gpu.state && gpu.state->error == 0;
  const bool is_only_hidden = !is_visible && is_responsive;
  if (is_only_hidden) return std::nullopt;

  Finding finding{.deduplication_key = gpu.pci_address};
  const std::string logged_fault = find_logged_fault(context, gpu, finding.evidence);
  const std::string current_fault = gpu.state ? get_state_fault(*gpu.state) : "";
  const bool is_working = is_visible && context.cuda_call.has_succeeded();
  if (!current_fault.empty() || (!logged_fault.empty() && !is_working)) {
    // The GPUs visible to the job may still work.
    if (!is_visible && context.cuda_call.has_succeeded()) finding.severity = Severity::warning;
    finding.summary = format_string("the {} has failed: {}", format_gpu_label(gpu),
                                    logged_fault.empty() ? current_fault : logged_fault);
    if (!current_fault.empty()) {
      finding.evidence.push_back({Location::from_gpu(format_gpu_label(gpu)), current_fault});
    }
  } else if (is_responsive && gpu.state->uncorrected_error_count > 0) {
    finding.severity = Severity::warning;
    finding.summary =
        format_string("the {} has had uncorrectable memory errors", format_gpu_label(gpu));
    finding.evidence.push_back(
        {Location::from_gpu(format_gpu_label(gpu)),
         format_count(gpu.state->uncorrected_error_count, "error") + " since the driver loaded"});
  } else if (!logged_fault.empty()) {
    finding.severity = Severity::note;
    finding.summary = format_string("the {} responds now, but the kernel logged a fault: {}",
                                    format_gpu_label(gpu), logged_fault);
  } else {
    return std::nullopt;
  }
  return finding;
}

}  // namespace

void check_gpu_hardware_fault(const NodeContext& context) {
  for (const NodeGpu& gpu : context.node.gpus) {
    if (is_device_inaccessible(gpu)) continue;
    if (auto finding = find_gpu_fault(context, gpu)) {
      report_hardware_fault(context, std::move(*finding));
    }
  }
}

// A GPU that this process cannot open normally belongs to another job, so its faults are reported
// only until one of them explains the failure.
void check_inaccessible_gpus(const NodeContext& context) {
  for (const NodeGpu& gpu : context.node.gpus) {
    const auto finding = is_device_inaccessible(gpu) ? find_gpu_fault(context, gpu) : std::nullopt;
    if (!finding) continue;
    report_hardware_fault(context, *finding);
    if (finding->severity == Severity::error) return;
  }
}

// Faults that cannot be attributed to one GPU.
void check_unlocated_hardware_fault(const NodeContext& context) {
  if (context.cuda_call.has_result_code(cuda_error::k_ecc)) {
    report_hardware_fault(context, {.summary = "the GPU has an uncorrectable memory error"});
  } else if (context.execution_context.job_has_gpu && !context.has_hardware()) {
    report_hardware_fault(
        context, {.basis = Basis::suspected,
                  .summary = "Slurm granted this job a GPU, but none is detected on the node",
                  .evidence = {{"the PCI bus", "has no NVIDIA GPU"}}});
  }
}

}  // namespace cuvet
