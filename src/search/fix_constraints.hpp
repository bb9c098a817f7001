#pragma once

#include "facts/requirement.hpp"

namespace cuvet {

// What a fix must not change.
struct FixConstraints {
  bool keeps_python = false;
  bool keeps_driver = false;
  std::vector<Requirement> packages;  // an empty range pins the current version
};

}  // namespace cuvet
