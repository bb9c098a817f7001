#pragma once

#include <memory>

#include "check/check_request.hpp"
#include "check/report.hpp"

namespace cuvet {

// Resolves `request.targets`, with `pending_actions` applied. This is the slow step; it does not
// read `request.machines`.
std::unique_ptr<Evaluator> resolve_targets(const CheckRequest& request,
                                           const ActionList& pending_actions = {});

// Evaluates each machine, then searches for and verifies fixes. Pass the result of
// `resolve_targets` as `evaluator` to avoid resolving the targets again.
Report run_check_request(const CheckRequest& request, std::unique_ptr<Evaluator> evaluator = {});

}  // namespace cuvet
