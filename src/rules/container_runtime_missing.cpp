#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

// A container that needs the toolkit cannot start without it, so this is detectable only on the
// host.
void check_container_runtime_missing(const NodeContext& context) {
  if (context.node.engine_without_toolkit.empty() || !context.has_standard_driver()) return;
  Finding finding{.rule_id = RuleId::container_runtime_missing,
                  .severity = Severity::note,
                  .summary = format_string("{} is installed without the NVIDIA Container Toolkit",
                                           context.node.engine_without_toolkit),
                  .feature = "containers",
                  .evidence = {{"nvidia-container-runtime-hook", "is not installed"},
                               {Location::from_file("/etc/cdi"), "describes no NVIDIA device"}},
                  .symptoms = {"could not select device driver \"\" with capabilities: [[gpu]]"}};
  add_node_fixes(finding, context.node, NodeFixId::install_container_toolkit);
  context.report_finding(std::move(finding));
}

}  // namespace cuvet
