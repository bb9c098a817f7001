#pragma once

#include <map>
#include <string>

#include "facts/target.hpp"
#include "knowledge/frameworks.hpp"

// Distinguishes packages that the user requested from transitive dependencies.
namespace cuvet {

// Maps each transitive dependency of a known framework to that framework. Excludes the framework's
// own packages, and frameworks that another framework extends.
std::map<std::string, const Framework*> find_framework_dependencies(
    const PythonEnvironment& environment);

// A package that requires `framework` and is neither part nor extension of it, or null.
const Package* find_dependent_package(const PythonEnvironment& environment,
                                      const Framework& framework);

}  // namespace cuvet
