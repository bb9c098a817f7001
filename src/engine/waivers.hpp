#pragma once

#include "diagnostics/finding.hpp"
#include "facts/machine.hpp"

namespace cuvet {

// Suppresses findings about a file, as configured by its publisher.
struct Waiver {
  std::string file_pattern;    // glob for the file name or a path suffix
  std::optional<RuleId> rule;  // empty matches any rule
  std::vector<Arch> gpus;      // empty matches any GPU

  // Call before `deduplicate_findings`, while `finding` still refers to one file.
  [[nodiscard]] bool matches_finding(const Finding& finding, const Machine& machine) const;
};

}  // namespace cuvet
