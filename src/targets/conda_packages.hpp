#pragma once

#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Reads `prefix`/conda-meta. Lists binaries only for packages that depend on CUDA and are not a
// known framework or library.
std::vector<Package> read_conda_packages(const FileTree& tree, const std::string& prefix);

// The variables set with `conda env config vars`.
std::vector<VariableAssignment> read_conda_variables(const FileTree& tree,
                                                     const std::string& prefix);

}  // namespace cuvet
