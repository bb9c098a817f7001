#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

using LiveTestKind = LiveTestResult::Kind;

// Returns the error or warning that static analysis reported under `rule` for the root of
// `test_result`, or null.
Finding* find_predicted_finding(std::span<Finding> earlier_findings,
                                const LiveTestResult& test_result, RuleId rule) {
  const auto found = std::ranges::find_if(earlier_findings, [&](const Finding& finding) {
    return finding.rule_id == rule && contains(finding.roots, test_result.root) &&
           finding.severity != Severity::note;
  });
  return found == earlier_findings.end() ? nullptr : &*found;
}

std::string format_test_subject(const NodeContext& context, const LiveTestResult& test_result) {
  if (test_result.kind == LiveTestKind::module) {
    return "a module of " + context.software.format_path(test_result.file);
  }
  if (test_result.kind == LiveTestKind::matmul) {
    return "a matrix product through " + context.software.format_path(test_result.file);
  }
  return test_result.kind == LiveTestKind::kernel ? "a test kernel" : "starting CUDA";
}

Finding make_test_failure_finding(const NodeContext& context, const LiveTestResult& test_result) {
  constexpr int k_cublas_out_of_memory = 3;
  const DriverCall& call = test_result.call;
  const bool is_cublas = call.function.starts_with("cublas");
  Finding finding;
  const auto set_rule = [&](RuleId rule, Basis basis, NodeFixId node_fix_id) {
    finding = {.rule_id = rule, .basis = basis};
    add_node_fixes(finding, context.node, node_fix_id);
  };
  if (call.has_result_code(is_cublas ? k_cublas_out_of_memory : cuda_error::k_out_of_memory)) {
    set_rule(RuleId::out_of_memory, Basis::observed, NodeFixId::list_gpu_processes);
  } else if (call.has_result_code(cuda_error::k_unavailable)) {
    set_rule(RuleId::device_busy, Basis::observed, NodeFixId::list_gpu_processes);
  } else if (call.has_result_code(cuda_error::k_mismatch) ||
             call.has_result_code(cuda_error::k_compat_unsupported)) {
    set_rule(RuleId::compat_driver_misused, Basis::observed, NodeFixId::remove_compat_driver);
  } else if (test_result.kind == LiveTestKind::module && call.has_error_code()) {
    finding = {.rule_id = call.has_result_code(cuda_error::k_ptx_too_new) ? RuleId::ptx_too_new
                                                                          : RuleId::no_kernel_image,
               .fixes = {{.summary = "use a build with machine code for this GPU"}}};
  } else if (is_cublas && call.status != DriverCall::Status::timed_out &&
             test_result.incorrect_result.empty()) {
    finding = {.rule_id = RuleId::library_conflict,
               .basis = Basis::suspected,
               .fixes = {{.summary = "see whether cuBLAS and cuBLASLt come from one release",
                          .actions = {RunCommand{"cuvet check --verbose"}}}}};
  } else {
    set_rule(
        call.has_timed_out_or_crashed() ? RuleId::driver_unresponsive : RuleId::gpu_hardware_fault,
        call.has_timed_out_or_crashed() || call.has_result_code(cuda_error::k_ecc)
            ? Basis::observed
            : Basis::suspected,
        NodeFixId::read_kernel_log);
  }
  return finding;
}

// Returns why `test_result` is inconclusive; empty if it is conclusive.
std::string get_inconclusive_reason(std::span<Finding> earlier_findings,
                                    const LiveTestResult& test_result) {
  const DriverCall& call = test_result.call;
  if (call.status == DriverCall::Status::not_called) return call.detail;
  const bool is_jit_predicted =
      find_predicted_finding(earlier_findings, test_result, RuleId::ptx_jit_only) != nullptr ||
      find_predicted_finding(earlier_findings, test_result, RuleId::library_predates_gpu) !=
          nullptr;
  if (call.status == DriverCall::Status::timed_out && is_jit_predicted &&
      test_result.kind >= LiveTestKind::module) {
    return format_string("the driver was still compiling PTX after {}; --timeout waits longer",
                         call.detail);
  }
  if (test_result.kind == LiveTestKind::kernel &&
      (call.has_result_code(cuda_error::k_no_jit) ||
       call.has_result_code(cuda_error::k_jit_disabled))) {
    return "the test kernel is PTX, and the driver's JIT compiler is disabled or missing";
  }
  return "";
}

}  // namespace

void check_live_test_results(const NodeContext& context, std::span<Finding> earlier_findings) {
  for (const LiveTestResult& test_result : context.node.live_test_results) {
    const bool belongs_to_target =
        test_result.root.empty() ||
        std::ranges::contains(context.software.roots, test_result.root, &Root::name);
    Finding* predates_finding =
        test_result.kind == LiveTestKind::matmul
            ? find_predicted_finding(earlier_findings, test_result, RuleId::library_predates_gpu)
            : nullptr;
    if (predates_finding != nullptr && test_result.has_passed()) {
      append_unique(
          predates_finding->remarks,
          "the matrix products that --live tested were correct; other shapes may still fail");
    }
    if (!belongs_to_target || test_result.has_passed()) continue;
    const std::string subject = format_test_subject(context, test_result);
    if (const std::string reason = get_inconclusive_reason(earlier_findings, test_result);
        !reason.empty()) {
      context.add_unchecked({subject, reason, !test_result.call.has_error_code()});
      continue;
    }
    const Evidence outcome = test_result.incorrect_result.empty()
                                 ? make_call_evidence(test_result.call)
                                 : Evidence{"--live", test_result.incorrect_result};
    if (predates_finding != nullptr) {
      append_unique(predates_finding->evidence, outcome);
      continue;
    }
    Finding finding = make_test_failure_finding(context, test_result);
    finding.summary = subject + (test_result.incorrect_result.empty() ? " fails on the GPU"
                                                                      : " gives wrong numbers");
    finding.evidence = {outcome};
    const auto gpu = std::ranges::find(context.node.gpus, test_result.gpu_uuid, &NodeGpu::uuid);
    if (gpu != context.node.gpus.end()) finding.evidence.push_back({"on", format_gpu_label(*gpu)});
    if (!test_result.root.empty()) finding.roots = {test_result.root};
    context.report_finding(std::move(finding));
  }
}

}  // namespace cuvet
