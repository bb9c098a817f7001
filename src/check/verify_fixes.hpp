#pragma once

#include "check/report_builder.hpp"

namespace cuvet {

// Verifies fixes by applying their actions to the facts and running the rules again.
class FixVerifier {
 public:
  explicit FixVerifier(const CheckRequest& request) : request_(&request) {}

  // Marks each fix whose actions remove its fault and introduce no other, and drops each fix that
  // leaves the fault. `before` holds the diagnostics without any fix.
  void verify_fixes(std::vector<Finding>& findings, const Evaluator& baseline_evaluator,
                    const Machine& machine, const Diagnostics& before);

 private:
  Diagnostics evaluate_with_actions(const ActionList& actions, const Evaluator& baseline_evaluator,
                                    Machine machine);

  const CheckRequest* request_;
  std::vector<std::pair<ActionList, std::unique_ptr<Evaluator>>> evaluator_cache_;
};

}  // namespace cuvet
