#pragma once

#include <functional>

#include "analysis/compiler_support.hpp"
#include "rules/root_context.hpp"

// Evidence and fixes shared by the rules about compilers.
namespace cuvet {

// Adds one line of evidence for the selected compiler, and one for each shadowed candidate.
void add_compiler_evidence(const RootContext& context, const Tool& tool, Finding& finding);

// Returns a fix that makes the framework select `candidate`, or nullopt if no setting does.
std::optional<Fix> make_compiler_selection_fix(const RootContext& context, const Tool& tool,
                                               const FileCandidate& candidate);

// Adds a fix that selects an installed compiler that supports the GPU and passes `accepts_version`,
// or else installs one. The second overload accepts versions that the machine's driver supports.
void add_alternative_compiler_fix(const RootContext& context, const Tool& tool, Finding& finding,
                                  const std::function<bool(const Version&)>& accepts_version);
void add_alternative_compiler_fix(const RootContext& context, const Tool& tool, Finding& finding);

// Reports each target listed in a recipe for which the compiler's support equals `failing_support`.
void check_explicit_targets(const RootContext& context, const Tool& tool,
                            TargetSupport failing_support);

}  // namespace cuvet
