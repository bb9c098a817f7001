#pragma once

#include "api/host_access.hpp"
#include "api/options.hpp"
#include "check/check_request.hpp"

namespace cuvet {

struct CheckRun {
  CheckRequest request;
  Report report;
};

// Implements `Checker::check`: reads the targets and machines of `options`, and evaluates them.
// Throws UsageError.
CheckRun check_targets(const HostAccess& host, const std::shared_ptr<const Catalogue>& catalogue,
                       const CheckOptions& options);

}  // namespace cuvet
