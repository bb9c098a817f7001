#pragma once

#include "resolve/file_roots.hpp"

namespace cuvet {

// Roots for the environment's frameworks and CUDA packages or, if it has none, its CUDA libraries.
// A non-empty `selected_packages` restricts the result to those, and makes each of them required.
RootSet find_environment_roots(const ResolveContext& context, const Strings& selected_packages);

// The frameworks that files inside the environment can link against.
BaseFrameworks import_base_frameworks(const ResolveContext& context);

// Whether the normalised package `name` identifies `root` or its framework.
bool matches_package_name(const Root& root, const std::string& name);
bool matches_package_name(const std::string& root_id, const Framework* framework,
                          const std::string& name);

}  // namespace cuvet
