#pragma once

#include "facts/location.hpp"
#include "support/errors.hpp"

namespace cuvet {

// A text file is malformed at `position`. `what()` returns "line N: reason".
struct ParseError : ReadError {
  ParseError(SourcePosition error_position, std::string error_reason)
      : ReadError("line " + std::to_string(error_position.line) + ": " + error_reason),
        position(error_position),
        reason(std::move(error_reason)) {}

  SourcePosition position;
  std::string reason;
};

}  // namespace cuvet
