#include "check/verify_fixes.hpp"

#include "engine/deduplicate.hpp"

namespace cuvet {
namespace {

bool contains_fault(const Diagnostics& diagnostics, const Finding& fault) {
  return std::ranges::any_of(diagnostics.findings,
                             [&](const Finding& other) { return is_same_fault(other, fault); });
}

bool introduces_faults(const Diagnostics& before, const Diagnostics& after) {
  const auto is_new_fault = [&](const Finding& finding) {
    return finding.severity != Severity::note && !contains_fault(before, finding);
  };
  const auto is_new_unchecked = [&](const Unchecked& entry) {
    return entry.affects_verdict && !contains(before.unchecked, entry);
  };
  return std::ranges::any_of(after.findings, is_new_fault) ||
         std::ranges::any_of(after.unchecked, is_new_unchecked);
}

}  // namespace

Diagnostics FixVerifier::evaluate_with_actions(const ActionList& actions,
                                               const Evaluator& baseline_evaluator,
                                               Machine machine) {
  if (const auto* set_driver = actions.find<SetDriver>()) {
    machine.driver = Version(std::to_string(set_driver->branch));
    machine.node = nullptr;
    return baseline_evaluator.evaluate_machine(machine).diagnostics;
  }
  if (machine.variables_override) {
    for (const Action& action : actions) apply_action(action, *machine.variables_override);
  }
  auto cache_entry =
      std::ranges::find(evaluator_cache_, actions, [](const auto& entry) { return entry.first; });
  if (cache_entry == evaluator_cache_.end()) {
    cache_entry = evaluator_cache_.emplace(evaluator_cache_.end(), actions,
                                           resolve_targets(*request_, actions));
  }
  return cache_entry->second->evaluate_machine(machine).diagnostics;
}

void FixVerifier::verify_fixes(std::vector<Finding>& findings, const Evaluator& baseline_evaluator,
                               const Machine& machine, const Diagnostics& before) {
  for (Finding& finding : findings) {
    // Resolving again is the slowest step, and fixes for notes are rarely used.
    if (finding.severity == Severity::note) continue;
    std::vector<Fix> remaining_fixes;
    for (Fix& fix : finding.fixes) {
      if (can_verify(fix)) {
        const Diagnostics after = evaluate_with_actions(fix.actions, baseline_evaluator, machine);
        if (contains_fault(after, finding)) continue;
        fix.is_verified = !introduces_faults(before, after);
      }
      remaining_fixes.push_back(std::move(fix));
    }
    // Verified variable changes, which are the smallest fixes, come first.
    std::ranges::stable_partition(remaining_fixes, [](const Fix& fix) {
      return can_verify(fix) && fix.is_verified && !fix.needs_root;
    });
    finding.fixes = std::move(remaining_fixes);
  }
}

}  // namespace cuvet
