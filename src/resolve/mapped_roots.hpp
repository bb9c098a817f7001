#pragma once

#include "resolve/file_roots.hpp"

namespace cuvet {

// For a running process: removes the `roots` that it has not mapped, and adds a root for each
// mapped CUDA library that no remaining root covers.
void restrict_to_mapped_files(const ResolveContext& context, RootSet& roots);

}  // namespace cuvet
