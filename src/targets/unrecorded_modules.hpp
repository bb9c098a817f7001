#pragma once

#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Adds a package without a version for each module on the search path that has shared libraries
// and belongs to no installed package: one that was copied there or built in place.
void add_unrecorded_modules(const FileTree& tree, PythonEnvironment& environment);

}  // namespace cuvet
