#pragma once

#include "facts/log.hpp"
#include "knowledge/symptoms.hpp"
#include "logs/failure_classifier.hpp"
#include "logs/lines.hpp"
#include "logs/phrase_search.hpp"

namespace cuvet {

// Matches every phrase that makes a line relevant.
const PhraseSearch& get_prefilter();

struct DetectedSymptom {
  const Symptom* symptom;
  std::string subject;
};

// Extracts symptoms and facts from normalised lines into `facts`, which must outlive the reader.
class LineReader {
 public:
  enum class ReadMode : uint8_t {
    full,
    sampled,       // the line was sampled from a long log, and is read in full
    phrases_only,  // the line resembles earlier samples, so only its phrases are matched
    reread,        // the scan has already counted the line's symptoms
  };

  LineReader(LogFacts& facts, std::string file) : facts_(&facts), file_name_(std::move(file)) {}

  void read_line(const LogLine& line, ReadMode mode);
  [[nodiscard]] size_t get_symptom_count() const { return facts_->symptom_matches.size(); }

 private:
  [[nodiscard]] LogExcerpt make_excerpt(const LogLine& line, size_t match_offset = 0) const;
  void record_symptom(const DetectedSymptom& detected, const LogLine& line, size_t match_offset,
                      ReadMode mode);
  void extract_facts(const LogLine& line, std::string_view lowercase_text,
                     bool only_whole_log_facts);
  void record_failure(const LogLine& line);
  void detect_stall(const LogLine& line, bool is_gpu_related);

  LogFacts* facts_;
  std::string file_name_;
  FailureClassifier failure_classifier_;
  size_t fact_extraction_count_ = 0;
  std::optional<LogStall> last_gpu_timestamp_;  // of the last timestamped line, if GPU-related
};

}  // namespace cuvet
