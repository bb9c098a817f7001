#pragma once

#include "facts/environment_variables.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Returns the variables inside a container that Apptainer starts from `image`. In descending
// precedence: APPTAINERENV_*, SINGULARITYENV_*, the image's environment scripts, and the other
// `host_variables`, which apply only if `forwards_host_variables` is set.
EnvironmentVariables compute_apptainer_variables(const FileTree& image,
                                                 const EnvironmentVariables& host_variables,
                                                 bool forwards_host_variables);

}  // namespace cuvet
