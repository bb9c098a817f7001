#pragma once

#include "facts/environment_variables.hpp"
#include "facts/target.hpp"
#include "files/file_tree.hpp"
#include "knowledge/catalogue.hpp"

namespace cuvet {

// Returns the path of `name` on PATH, or an empty string if it is not found.
std::string find_on_path(const FileTree& tree, const std::string& name,
                         const EnvironmentVariables& variables);

// Returns the absolute path for the command-line `argument`. Throws UsageError if it cannot be
// opened.
std::string resolve_argument_path(const FileTree& tree, const std::string& argument,
                                  const EnvironmentVariables& variables);

// Detects the type of target that `argument` names, and reads it. `catalogue` applies if it is a
// recipe. Throws UsageError if it cannot be opened.
Target read_target(const FileTree& tree, const std::string& argument,
                   const EnvironmentVariables& variables, const CatalogueView& catalogue);

// Reads the Python environment that `variables` select. The environment is empty if there is none.
Target read_active_environment(const FileTree& tree, const EnvironmentVariables& variables,
                               const CatalogueView& catalogue);

}  // namespace cuvet
