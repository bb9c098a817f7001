#pragma once

#include "rules/registry.hpp"

// Runs the rows of rules/registry.hpp whose inputs are present, and appends the results to
// `output`.
namespace cuvet {

void run_target_rules(const Software& software, const RuleInputs& inputs, Diagnostics& output);

// Which root rules to run, if a log names a compile target other than the GPU.
enum class RootRuleSelection : uint8_t { all, for_gpu, for_compile_target };

// `output` must be the output of `context`.
void run_root_rules(const RootContext& context, RootRuleSelection selection, Diagnostics& output);

// Runs the phases in order, then the rule for --live. `minimum_driver` is that of `software`.
void run_node_rules(const Software& software, const Machine& machine,
                    const MinimumDriver& minimum_driver, RuleInputs inputs, Diagnostics& output);

}  // namespace cuvet
