#pragma once

#include <cstdint>
#include <string>

#include "facts/location.hpp"

namespace cuvet {

// One fact that supports a finding.
struct Evidence {
  Location location;
  std::string text;
  auto operator<=>(const Evidence&) const = default;
};

// The condition under which a skipped input affects the verdict, if that depends on the target.
enum class Relevance : uint8_t {
  never,
  without_framework,         // it could supply a framework, and none was evaluated
  without_pinned_framework,  // the same, or it could select the version of an unpinned one
};

// An input that was not evaluated. engine/coverage.hpp derives the verdict from these entries.
struct Unchecked {
  std::string subject;
  std::string reason;
  bool affects_verdict = true;
  Relevance relevance = Relevance::never;  // when `affects_verdict` becomes true after resolution
  bool operator==(const Unchecked&) const = default;
};

}  // namespace cuvet
