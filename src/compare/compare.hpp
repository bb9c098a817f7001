#pragma once

#include "check/report_builder.hpp"

namespace cuvet {

struct PropertyChange {
  std::string name;
  std::string before;  // empty if the property was absent
  std::string after;
  bool is_relevant = false;     // a new or resolved finding depends on this change
  bool is_search_path = false;  // the values are lists of directories
};

struct Comparison {
  Verdict before = Verdict::ok;
  Verdict after = Verdict::ok;
  std::vector<Finding> new_findings;
  std::vector<Finding> resolved_findings;
  std::vector<PropertyChange> changes;  // relevant changes first
};

Comparison compare_reports(const Report& before, const Report& after);

}  // namespace cuvet
