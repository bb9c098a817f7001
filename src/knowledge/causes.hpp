#pragma once

#include "data/ids.hpp"
#include "support/text.hpp"

// data/causes.toml, which explains the keys.
namespace cuvet {

struct CauseWeight {
  Strings required_tags;
  Strings excluded_tags;
  Strings symptoms;
  double multiplier = 1;
};

struct Cause {
  RuleId rule_id{};
  std::string summary;
  std::string confirm_command;
  bool confirm_needs_root = false;
  double suspected_score = 0;
  std::optional<NodeFixId> node_fix;
  std::vector<LogFactId> evidence_facts;
  std::vector<CauseWeight> weights;
};

const std::vector<Cause>& get_causes();
// Returns an empty cause if `rule_id` has no row; only the causes of symptoms need one.
const Cause& get_cause(RuleId rule_id);

}  // namespace cuvet
