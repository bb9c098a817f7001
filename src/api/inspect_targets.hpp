#pragma once

#include "api/host_access.hpp"
#include "api/options.hpp"
#include "inspect/inspection.hpp"

namespace cuvet {

// Implements `Checker::inspect`. Throws UsageError.
Inspection inspect_targets(const HostAccess& host, const CatalogueView& catalogue,
                           const InspectOptions& options);

}  // namespace cuvet
