#pragma once

#include "facts/environment_variables.hpp"
#include "facts/target.hpp"

namespace cuvet {

// Returns `variables` after activating `environment`; unchanged if it is already active.
EnvironmentVariables activate_environment(const PythonEnvironment& environment,
                                          EnvironmentVariables variables);

}  // namespace cuvet
