#pragma once

#include <string>
#include <vector>

#include "data/ids.hpp"
#include "support/text.hpp"

// data/rules.toml, which explains the fields.
namespace cuvet {

struct RuleDoc {
  RuleId id{};
  std::string group;
  std::string summary;
  std::string description;
  Strings symptoms;
  std::string fix;
  std::string limits;
  Strings sources;
  std::vector<RuleId> subsumed_rules;
  bool subsumes_across_families = false;
  bool merges_fixes = false;
  bool depends_on_gpu = false;
  bool excludes_generation = false;
  bool is_node_fault = false;
  bool reports_each_instance = false;
  bool may_stall = false;
};

// In `RuleId` order, which has root causes first.
const std::vector<RuleDoc>& get_rule_docs();
const RuleDoc& get_rule_doc(RuleId id);
// Throws UsageError, with similar ids, if `id` is unknown.
RuleId parse_rule_id(std::string_view id);

}  // namespace cuvet
