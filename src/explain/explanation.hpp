#pragma once

#include "check/report.hpp"
#include "facts/log.hpp"
#include "search/fix_constraints.hpp"

namespace cuvet {

// Inputs that the user supplies in addition to the log.
struct ExplainContext {
  CatalogueView catalogue;
  Machine machine;                         // from --gpu, a snapshot or this host; may be empty
  std::vector<Finding> observed_findings;  // from checking real files on `machine`
  std::vector<Unchecked> unchecked;
  FixConstraints constraints;
  Version python;
};

// Ranks the possible causes of the failure in `log` and returns them as findings with fixes.
Report explain_log(const LogFacts& log, ExplainContext context);

}  // namespace cuvet
