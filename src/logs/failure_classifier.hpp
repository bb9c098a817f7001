#pragma once

#include "logs/lines.hpp"

namespace cuvet {

enum class FailureKind : uint8_t {
  none,
  gpu,           // tied to the GPU stack
  other,         // with evidence of another cause
  unattributed,  // with evidence of neither
  failed_exit,   // may only report an earlier failure
};

// Classifies the lines of one log that match no symptom, in order.
class FailureClassifier {
 public:
  FailureKind classify(const LogLine& line);

 private:
  uint64_t gpu_frame_line_ = 0;  // line number of the last traceback frame if in GPU code, else 0
  uint64_t failure_line_ = 0;    // line number of the last definite failure
};

}  // namespace cuvet
