#include "knowledge/failures.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {

const FailurePatterns& get_failure_patterns() {
  static const FailurePatterns k_patterns = [] {
    const data::FailuresDocument& table = data::k_failures;
    const auto join_alternatives = [](std::span<const std::string_view> patterns) {
      return Regex(join(copy_strings(patterns), "|"));
    };
    return FailurePatterns{.keywords = copy_strings(table.keywords),
                           .problem_indicator = join_alternatives(table.problem_indicator),
                           .handled_exception = join_alternatives(table.handled_exception),
                           .traceback_frame = join_alternatives(table.traceback_frame),
                           .gpu_frame = join_alternatives(table.gpu_frame),
                           .crash = join_alternatives(table.crash),
                           .exception = join_alternatives(table.exception),
                           .error_level = join_alternatives(table.error_level),
                           .failed_exit = join_alternatives(table.failed_exit),
                           .non_gpu_cause = join_alternatives(table.non_gpu_cause),
                           .gpu_terms = join_alternatives(table.gpu_terms),
                           .failure_terms = join_alternatives(table.failure_terms),
                           .weak_gpu_terms = join_alternatives(table.weak_gpu_terms),
                           .inability = join_alternatives(table.inability),
                           .hang = join_alternatives(table.hang),
                           .hypothetical = join_alternatives(table.hypothetical),
                           .gpu_fallback = join_alternatives(table.gpu_fallback),
                           .not_failure = join_alternatives(table.not_failure),
                           .measurement = join_alternatives(table.measurement),
                           .gpu_extension = join_alternatives(table.gpu_extension)};
  }();
  return k_patterns;
}

}  // namespace cuvet
