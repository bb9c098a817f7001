#pragma once

#include "resolve/software_spec.hpp"
#include "solver/install_plan.hpp"

namespace cuvet {

// Describes the software that `plan` installs. `plan` is the solution of the recipe of `target`.
SoftwareSpec make_recipe_spec(const std::shared_ptr<const Target>& target, InstallPlan plan,
                              const ResolveOptions& options = {});

}  // namespace cuvet
