#include "engine/run_rules.hpp"

#include "rules/unchecked_inputs.hpp"

namespace cuvet {

namespace {

template <typename Context>
void run_rule(const Rule<Context>& rule, const Context& context, Diagnostics& output) {
  const Confidence confidence = context.inputs.get_confidence(rule.inputs);
  if (confidence == Confidence::absent) return;
  const size_t first_index = output.findings.size();
  rule.check(context);
  if (confidence == Confidence::observed) return;
  const Basis basis = confidence == Confidence::guessed ? Basis::suspected : Basis::documented;
  for (Finding& finding : std::span(output.findings).subspan(first_index)) {
    finding.basis = std::max(finding.basis, basis);
  }
}

bool is_fallback(Phase phase) {
  return phase == Phase::driver_fallback || phase == Phase::device_fallback;
}

// A machine that is only a GPU name has no node to inspect. The variables of a recipe or an image
// still apply there, and those of the local shell do not.
void remove_node_inputs(const Target& target, RuleInputs& inputs) {
  inputs.set_confidence({Input::node_description, Input::node_inspection}, Confidence::absent);
  if (!target.recipe && !target.artifact) {
    inputs.set_confidence({Input::visible_devices}, Confidence::absent);
  }
}

}  // namespace

void run_target_rules(const Software& software, const RuleInputs& inputs, Diagnostics& output) {
  const TargetContext context(software, inputs, output);
  for (const TargetRule& rule : k_target_rules) run_rule(rule, context, output);
}

void run_root_rules(const RootContext& context, RootRuleSelection selection, Diagnostics& output) {
  // The catalogue says nothing about a GPU that is newer than it.
  if (!context.root.recipe_origin || find_generation(context.gpu.arch) != nullptr) {
    for (const RootRule& rule : k_root_rules) {
      const RootRuleSelection group = rule.inputs.contains(Input::compile_target)
                                          ? RootRuleSelection::for_compile_target
                                          : RootRuleSelection::for_gpu;
      if (selection == RootRuleSelection::all || selection == group) {
        run_rule(rule, context, output);
      }
    }
  }
  report_unreadable_files(context);
}

void run_node_rules(const Software& software, const Machine& machine,
                    const MinimumDriver& minimum_driver, RuleInputs inputs, Diagnostics& output) {
  static_assert(std::ranges::is_sorted(k_node_rules, {}, &NodeRule::phase));
  if (!machine.node) remove_node_inputs(*software.target, inputs);
  Diagnostics node_output;
  const NodeContext context({software, inputs, node_output}, machine, minimum_driver);
  const auto has_unexplained_failure = [&] {
    return !context.cuda_call.has_succeeded() &&
           !std::ranges::contains(node_output.findings, Severity::error, &Finding::severity);
  };
  for (const NodeRule& rule : k_node_rules) {
    if (!is_fallback(rule.phase) || has_unexplained_failure()) run_rule(rule, context, node_output);
  }
  if (inputs.get_confidence({Input::node_inspection}) != Confidence::absent) {
    check_live_test_results(context, output.findings);
    report_unprobed_driver(context, has_unexplained_failure());
  }
  std::ranges::move(node_output.findings, std::back_inserter(output.findings));
  for (const Unchecked& entry : node_output.unchecked) append_unique(output.unchecked, entry);
}

}  // namespace cuvet
