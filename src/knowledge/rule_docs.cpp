#include "knowledge/rule_docs.hpp"

#include "knowledge/row_conversion.hpp"
#include "support/errors.hpp"
#include "support/format.hpp"

namespace cuvet {

const std::vector<RuleDoc>& get_rule_docs() {
  static const std::vector<RuleDoc> k_rule_docs =
      convert_rows(data::k_rules.rule, [](const data::RuleRow& row) {
        return RuleDoc{.id = row.id,
                       .group = std::string(row.group),
                       .summary = std::string(row.summary),
                       .description = std::string(row.description),
                       .symptoms = copy_strings(row.symptoms),
                       .fix = std::string(row.fix),
                       .limits = std::string(row.limits),
                       .sources = copy_strings(row.sources),
                       .subsumed_rules = {row.subsumes.begin(), row.subsumes.end()},
                       .subsumes_across_families = row.subsumes_across_families,
                       .merges_fixes = row.merges_fixes,
                       .depends_on_gpu = row.depends_on_gpu,
                       .excludes_generation = row.excludes_generation,
                       .is_node_fault = row.is_node_fault,
                       .reports_each_instance = row.reports_each_instance,
                       .may_stall = row.may_stall};
      });
  return k_rule_docs;
}

const RuleDoc& get_rule_doc(RuleId id) {
  return get_rule_docs()[static_cast<size_t>(id)];
}

RuleId parse_rule_id(std::string_view id) {
  if (const std::optional<RuleId> rule_id = find_rule_id(id)) return *rule_id;
  Strings ids;
  for (const RuleDoc& rule_doc : get_rule_docs()) ids.emplace_back(to_string(rule_doc.id));
  const Strings similar_ids = find_similar_names(id, ids);
  throw UsageError(format_string("unknown rule '{}'; {}", id,
                                 similar_ids.empty()
                                     ? "`cuvet rule` lists them"
                                     : "did you mean " + format_list(similar_ids, 3, "or") + "?"));
}

}  // namespace cuvet
