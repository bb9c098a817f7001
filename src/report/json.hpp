#pragma once

#include "check/report.hpp"
#include "compare/compare.hpp"
#include "inspect/inspection.hpp"
#include "knowledge/rule_docs.hpp"
#include "search/suggestion.hpp"

// docs/reference.md specifies the JSON schemas.
namespace cuvet {

std::string to_json(const Report& report, bool verbose);
std::string format_explanation_json(const Report& report);
std::string to_json(const Suggestion& suggestion);
std::string to_json(const Comparison& comparison);
std::string to_json(const Inspection& inspection);
std::string to_json(const std::vector<RuleDoc>& rules);

}  // namespace cuvet
