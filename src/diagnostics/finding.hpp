#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "data/ids.hpp"
#include "diagnostics/fix.hpp"
#include "facts/evidence.hpp"

namespace cuvet {

// The enumerators of these three types go from best to worst, so std::max combines two values.
enum class Verdict : uint8_t { ok, degraded, unknown, fails };
enum class Severity : uint8_t { note, warning, error };
enum class Basis : uint8_t { observed, documented, suspected };

std::string_view to_string(Verdict verdict);
std::string_view to_string(Severity severity);
std::string_view to_string(Basis basis);
Strings format_rule_ids(const std::vector<RuleId>& rule_ids);

// Context for a finding. Reports show it as a note.
struct Remark {
  // NOLINTBEGIN(*-explicit-constructor)
  Remark(std::string remark_text) : text(std::move(remark_text)) {}
  Remark(const char* remark_text) : text(remark_text) {}
  // NOLINTEND(*-explicit-constructor)

  std::string text;
  bool predicts_stall = false;  // `explain` drops the prediction if the log shows the stall
  bool operator==(const Remark&) const = default;
};

// One fault that a rule detected.
struct Finding {
  RuleId rule_id{};
  Severity severity = Severity::error;
  Basis basis = Basis::observed;
  std::string summary;
  std::string feature;  // if not empty, the fault affects only this optional feature
  std::vector<Evidence> evidence;
  Strings symptoms;  // the error messages that the user will see
  std::vector<Remark> remarks;
  std::vector<Fix> fixes;
  std::string administrator_message;  // a paragraph that the user can send unchanged
  Strings roots;
  Strings machines;

  // Findings with the same rule and key are merged; the lowest `rank` supplies the summary.
  std::string deduplication_key;
  int rank = 0;
  // A finding can subsume another only within the same family. Empty for a fault of the machine.
  std::vector<FamilyId> families;
};

// Returns the summary, followed by the feature that the fault is limited to, if any.
std::string format_summary(const Finding& finding);

// The output of the rules.
struct Diagnostics {
  std::vector<Finding> findings;
  std::vector<Unchecked> unchecked;
};

}  // namespace cuvet
