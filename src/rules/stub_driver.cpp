#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

void check_stub_file(const NodeContext& context, const DriverSearch& search, const DriverFile& file,
                     Severity severity) {
  using Found = DriverFile::Origin;
  // A machine with no GPU keeps a stub for linking, and its system search path does not apply to
  // other machines.
  if (!file.is_stub || (!context.has_hardware() && file.origin == Found::system_search_path)) {
    return;
  }
  const bool is_from_local_shell =
      !context.machine.node && file.origin == Found::environment_variable;
  Finding finding{.rule_id = RuleId::stub_driver,
                  .severity = is_from_local_shell ? Severity::note : severity,
                  .summary = format_string("{} is the toolkit's stub, not the driver", file.name),
                  .evidence = {make_driver_evidence(file)},
                  .symptoms = {"CUDA driver is a stub library"},
                  .deduplication_key = get_parent_path(file.path)};
  if (is_from_local_shell) {
    finding.summary += "; this matters if LD_LIBRARY_PATH is the same there";
  } else if (severity == Severity::note) {
    finding.feature = "programs that open it by that name";
  }
  context.add_alternative_libcuda_fixes(finding, file);
  if (file.origin != Found::environment_variable) {
    add_node_fixes(finding, context.node, NodeFixId::remove_stub_path);
  }
  context.report_finding(std::move(finding), search);
}

}  // namespace

void check_stub_driver(const NodeContext& context) {
  for (const DriverSearch& search : context.driver_searches) {
    if (const DriverFile* file = find_libcuda(context.machine, search)) {
      check_stub_file(context, search, *file, Severity::error);
    }
    for (const std::string_view name : {k_libcuda_link, k_nvml}) {
      const auto candidates = find_driver_candidates(context.machine, search, name);
      if (!candidates.empty()) {
        check_stub_file(context, search, *candidates.front(),
                        name == k_nvml ? Severity::warning : Severity::note);
      }
    }
  }
}

// The driver identifies itself as a stub, though its file was not recognized as one.
void check_stub_error_code(const NodeContext& context) {
  if (!context.cuda_call.has_result_code(cuda_error::k_stub)) return;
  Finding finding{
      .rule_id = RuleId::stub_driver,
      .summary = context.node.probe_results.libcuda_path + " is a stub, not the driver"};
  context.add_driver_evidence(finding);
  add_node_fixes(finding, context.node, NodeFixId::remove_stub_path);
  context.report_finding(std::move(finding));
}

}  // namespace cuvet
