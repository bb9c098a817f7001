#pragma once

#include <span>

#include "check/gpu_support.hpp"
#include "check/redactor.hpp"
#include "check/target_sizes.hpp"
#include "engine/evaluate.hpp"
#include "facts/log.hpp"

namespace cuvet {

struct MachineResult {
  Machine machine;
  Verdict verdict = Verdict::ok;
  MinimumDriver minimum_driver;
  std::vector<RuleId> rule_ids;  // of its errors and warnings
  std::string unknown_reason;    // set if `verdict` is `unknown`
};

// The result of `check` or `explain`. It owns everything that it refers to.
struct Report {
  Verdict verdict = Verdict::ok;
  bool is_survey = false;
  bool is_fleet = false;
  std::vector<MachineResult> machines;
  std::vector<Finding> findings;  // the most severe or, for a log, the most likely first
  std::vector<Unchecked> unchecked;
  std::vector<GenerationSupport> gpu_support;
  CompatibilityMatrix compatibility;
  std::string config_file;  // the configuration file that was applied; empty if none
  Strings ignored_rules;    // rules that fired and were suppressed
  // Pairs of package name and a GPU code target that none of the requested GPUs would load.
  std::vector<std::pair<std::string, TargetSize>> unused_targets;
  // For a log: set if its only failure is outside the GPU stack.
  std::optional<LogExcerpt> other_failure;
  Redactor redactor;  // knows the users and hosts of every machine that was read
  std::shared_ptr<const Evaluator> evaluator;  // null for a log

  [[nodiscard]] std::span<const Software> get_software() const {
    return evaluator ? evaluator->get_software() : std::span<const Software>();
  }
};

}  // namespace cuvet
