#include "diagnostics/finding.hpp"

#include <array>

namespace cuvet {

std::string_view to_string(Verdict verdict) {
  return std::array{"ok", "degraded", "unknown", "fails"}.at(static_cast<size_t>(verdict));
}

std::string_view to_string(Severity severity) {
  return std::array{"note", "warning", "error"}.at(static_cast<size_t>(severity));
}

std::string_view to_string(Basis basis) {
  return std::array{"observed", "documented", "suspected"}.at(static_cast<size_t>(basis));
}

Strings format_rule_ids(const std::vector<RuleId>& rule_ids) {
  Strings names;
  for (const RuleId id : rule_ids) names.emplace_back(to_string(id));
  return names;
}

std::string format_summary(const Finding& finding) {
  return finding.feature.empty() ? finding.summary
                                 : finding.summary + "; this matters only for " + finding.feature;
}

}  // namespace cuvet
