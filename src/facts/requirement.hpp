#pragma once

#include "facts/platform.hpp"
#include "facts/version.hpp"
#include "support/text.hpp"

namespace cuvet {

// Lowercases `name` and replaces each run of `-`, `_` and `.` with one dash (PEP 503).
std::string normalize_package_name(std::string_view name);

struct Requirement {
  std::string name;
  VersionRange range;
  std::string
      required_by_extra;  // the extra of the dependent package that requires this one, if any
  Strings extras;         // requested extras of this package
  std::string variant;    // cu124 for ==2.5.1+cu124
  std::string marker;

  // "2.5.1" for ==2.5.1+cu124; empty unless `range` pins one release.
  [[nodiscard]] std::string get_exact_version() const;
};

// Parses a PEP 508 requirement.
Requirement parse_requirement(std::string_view text);

// Evaluates `marker` for CPython on `platform`. A comparison with an unknown value is true.
bool evaluate_marker(std::string_view marker, const Platform& platform);

}  // namespace cuvet
