#pragma once

#include "analysis/compatibility.hpp"
#include "resolve/root.hpp"

namespace cuvet {

// A unit of GPU code, and its compatibility with one GPU.
struct EvaluatedCodeUnit {
  const CodeUnit* unit;
  CodeCompatibility compatibility;
};

// Groups the GPU code loaded by `root` into units. The units point to the binaries of `root`.
std::vector<CodeUnit> collect_code_units(const Root& root);

}  // namespace cuvet
