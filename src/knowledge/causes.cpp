#include "knowledge/causes.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {

namespace {

CauseWeight make_cause_weight(const data::WeightRow& row) {
  return {copy_strings(row.required_tags), copy_strings(row.excluded_tags),
          copy_strings(row.symptoms), row.multiplier};
}

Cause make_cause(const data::CauseRow& row) {
  return {.rule_id = row.rule,
          .summary = std::string(row.summary),
          .confirm_command = std::string(row.confirm_command),
          .confirm_needs_root = row.confirm_needs_root,
          .suspected_score = row.suspected_score,
          .node_fix = row.node_fix,
          .evidence_facts = {row.evidence_facts.begin(), row.evidence_facts.end()},
          .weights = convert_rows(row.weights, make_cause_weight)};
}

}  // namespace

const std::vector<Cause>& get_causes() {
  static const std::vector<Cause> k_causes = convert_rows(data::k_causes.cause, make_cause);
  return k_causes;
}

const Cause& get_cause(RuleId rule_id) {
  const auto found = std::ranges::find(get_causes(), rule_id, &Cause::rule_id);
  static const Cause k_default_cause;
  return found == get_causes().end() ? k_default_cause : *found;
}

}  // namespace cuvet
