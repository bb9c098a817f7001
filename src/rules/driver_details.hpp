#pragma once

#include "rules/root_context.hpp"

// Evidence and fixes shared by the rules about the driver's version.
namespace cuvet {

// Whether the machine's driver or, if none is given, the GPU's last driver is below
// `requirement.minimum`. Reports an unchecked item and returns false if both are newer than the
// CUDA table.
bool is_requirement_unmet(const RootContext& context, const DriverRequirement& requirement);

// Adds the evidence and fixes for an unmet `requirement` to `finding`.
void add_requirement_details(const RootContext& context, const DriverRequirement& requirement,
                             Finding& finding);

}  // namespace cuvet
