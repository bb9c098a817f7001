#include "logs/failure_classifier.hpp"

#include "knowledge/failures.hpp"

namespace cuvet {

namespace {

// A frame is followed by its source line, a line of carets and the exception. An exception's
// message can go on for as many lines.
constexpr uint64_t k_max_line_distance = 3;

bool is_shortly_after(const LogLine& line, uint64_t earlier_line) {
  return earlier_line != 0 && line.number - earlier_line <= k_max_line_distance;
}

bool matches_line(const Regex& pattern, const LogLine& line) {
  return pattern.has_match(line.text) ||
         (line.message_offset != 0 && pattern.has_match(line.get_message()));
}

// Precondition: `line` is not a definite failure.
bool suggests_gpu_failure(const LogLine& line) {
  const FailurePatterns& patterns = get_failure_patterns();
  const std::string& text = line.text;
  if (patterns.inability.has_match(line.get_message()) && patterns.weak_gpu_terms.has_match(text)) {
    return true;
  }
  if (!patterns.gpu_terms.has_match(text)) return false;
  return (patterns.hang.has_match(text) && !patterns.hypothetical.has_match(text)) ||
         (patterns.failure_terms.has_match(text) && !matches_line(patterns.not_failure, line) &&
          !patterns.measurement.has_match(text));
}

}  // namespace

FailureKind FailureClassifier::classify(const LogLine& line) {
  const FailurePatterns& patterns = get_failure_patterns();
  const std::string& text = line.text;
  if (patterns.traceback_frame.has_match(line.get_message())) {
    gpu_frame_line_ = patterns.gpu_frame.has_match(text) ? line.number : 0;
    return FailureKind::none;
  }
  if (!patterns.problem_indicator.has_match(text)) return FailureKind::none;
  if (patterns.gpu_fallback.has_match(text)) return FailureKind::gpu;
  const bool is_crash = matches_line(patterns.crash, line);
  const bool is_exception = matches_line(patterns.exception, line);
  if (!is_crash && !is_exception &&
      (!patterns.error_level.has_match(text) || patterns.measurement.has_match(text))) {
    if (suggests_gpu_failure(line)) return FailureKind::gpu;
    return is_shortly_after(line, failure_line_) && patterns.non_gpu_cause.has_match(text)
               ? FailureKind::other
               : FailureKind::none;
  }
  failure_line_ = line.number;
  // Such a line quotes a whole command, whose arguments do not indicate the cause.
  if (!is_crash && patterns.failed_exit.has_match(text) && !patterns.gpu_terms.has_match(text)) {
    return patterns.non_gpu_cause.has_match(text) ? FailureKind::other : FailureKind::failed_exit;
  }
  if (is_shortly_after(line, gpu_frame_line_) || patterns.gpu_terms.has_match(text) ||
      patterns.weak_gpu_terms.has_match(text)) {
    return FailureKind::gpu;
  }
  if (is_crash) return FailureKind::unattributed;
  if (patterns.non_gpu_cause.has_match(text)) return FailureKind::other;
  return is_exception ? FailureKind::unattributed : FailureKind::failed_exit;
}

}  // namespace cuvet
