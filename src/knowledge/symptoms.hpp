#pragma once

#include <cstdint>

#include "data/ids.hpp"
#include "support/regex.hpp"
#include "support/text.hpp"

// data/symptoms-*.toml and data/log_facts.toml. docs/extending.md explains the keys.
namespace cuvet {

struct Signature {
  std::string text;
  Regex pattern;
};

struct Symptom {
  enum class Kind : uint8_t { error, secondary, warning, harmless };

  std::string id;
  std::string summary;
  Kind kind = Kind::error;
  std::vector<RuleId> causes;
  bool is_conclusive = false;
  bool is_fatal = false;  // harmless rows only: the line reports a failure whose cause has no rule
  std::vector<int> codes;
  Strings statuses;  // "cublas 13"
  Strings superseded_symptoms;
  std::string remark;
  std::string fix;
  std::string command;
  bool needs_root = false;
  std::vector<Signature> signatures;
};

struct LogFactPattern {
  std::optional<LogFactId> fact_id;  // absent if the row has a `symptom_id`
  Strings keywords;
  Regex pattern;
  bool scans_whole_log = false;
  std::string symptom_id;

  [[nodiscard]] bool has_keyword_match(std::string_view lowercase_line) const {
    return std::ranges::any_of(
        keywords, [&](const std::string& keyword) { return lowercase_line.contains(keyword); });
  }
};

const std::vector<Symptom>& get_symptoms();
// Throws std::logic_error if `id` has no row.
const Symptom& get_symptom(std::string_view id);

const std::vector<LogFactPattern>& get_log_fact_patterns();

}  // namespace cuvet
