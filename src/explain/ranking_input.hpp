#pragma once

#include <set>

#include "diagnostics/finding.hpp"
#include "explain/log_model.hpp"

namespace cuvet {

// The result of running the rules of `cuvet check` on a `LogModel`.
struct RankingInput {
  std::vector<Finding>
      findings;  // a `suspected` finding depends on a version that may not be the one in use
  std::set<std::string> tags;  // conditions that are true, named as in data/causes.toml

  // Returns the first finding for `rule`, or null.
  [[nodiscard]] const Finding* find_finding(RuleId rule) const;
};

// `observed_findings` come from real files on a real machine, and may be empty. They take
// precedence over findings of the same rule derived from `model`.
RankingInput make_ranking_input(const LogFacts& log, const LogModel& model, bool is_real_machine,
                                std::vector<Finding> observed_findings);

}  // namespace cuvet
