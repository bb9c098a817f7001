#pragma once

#include "support/regex.hpp"
#include "support/text.hpp"

// data/failures.toml, which explains the fields.
namespace cuvet {

struct FailurePatterns {
  Strings keywords;
  Regex problem_indicator;
  Regex handled_exception;
  Regex traceback_frame;
  Regex gpu_frame;
  Regex crash;
  Regex exception;
  Regex error_level;
  Regex failed_exit;
  Regex non_gpu_cause;
  Regex gpu_terms;
  Regex failure_terms;
  Regex weak_gpu_terms;
  Regex inability;
  Regex hang;
  Regex hypothetical;
  Regex gpu_fallback;
  Regex not_failure;
  Regex measurement;
  Regex gpu_extension;
};

const FailurePatterns& get_failure_patterns();

}  // namespace cuvet
