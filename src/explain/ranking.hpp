#pragma once

#include "explain/ranking_input.hpp"

namespace cuvet {

struct Candidate {
  RuleId rule{};
  double score = 0;
  bool is_conclusive = false;
  Severity severity = Severity::error;
  std::vector<const SymptomMatch*> symptom_matches;  // explained by `rule`, highest score first
  Strings tags;                                      // the tags that raised `score`
};

// Returns the possible causes of the failure, most likely first. The candidates point into `log`.
std::vector<Candidate> rank_causes(const LogFacts& log, const RankingInput& ranking_input);

}  // namespace cuvet
