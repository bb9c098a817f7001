#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/ids.hpp"
#include "facts/evidence.hpp"
#include "support/text.hpp"

// The facts extracted from a log or a pasted report.
namespace cuvet {

struct LogExcerpt {
  std::string file;  // empty if there is only one input file
  uint64_t line = 0;
  std::string text;

  [[nodiscard]] Evidence to_evidence() const {
    return {Location::from_file(file, {.begin = {line}}), text};
  }
};

// All occurrences of one symptom, across ranks and nodes.
struct SymptomMatch {
  std::string symptom_id;
  LogExcerpt first_excerpt;
  std::string subject;  // the library or symbol that the message names
  uint64_t count = 0;
  std::set<int> ranks;
  std::set<std::string> nodes;
};

struct LogFactMatch {
  std::string value;
  LogExcerpt excerpt;
  bool is_reported_working = false;
  bool is_reported_failing = false;
};

struct LogStall {
  int64_t seconds = 0;
  LogExcerpt preceding_excerpt;
};

struct LogFacts {
  std::vector<SymptomMatch> symptom_matches;  // in log order
  std::map<LogFactId, std::vector<LogFactMatch>> fact_matches;
  std::optional<LogStall> stall;
  std::optional<LogExcerpt> unrecognized_cuda_failure;  // a CUDA failure that matches no symptom
  std::optional<LogExcerpt>
      non_gpu_failure;  // a failure with evidence of a cause outside the GPU stack
  std::optional<LogExcerpt> unattributed_failure;  // a failure with no evidence of its cause
  std::optional<LogExcerpt> failed_exit;  // a failure report without the error message itself
  bool has_text = false;

  [[nodiscard]] const std::vector<LogFactMatch>& get_matches(LogFactId fact_id) const {
    static const std::vector<LogFactMatch> k_no_matches;
    const auto* fact_list = find_map_value(fact_matches, fact_id);
    return fact_list == nullptr ? k_no_matches : *fact_list;
  }
  // Returns "" if `fact_id` has no match.
  [[nodiscard]] std::string get_first_value(LogFactId fact_id) const {
    return get_matches(fact_id).empty() ? "" : get_matches(fact_id).front().value;
  }
  [[nodiscard]] bool has_fact(LogFactId fact_id) const { return !get_matches(fact_id).empty(); }
};

}  // namespace cuvet
