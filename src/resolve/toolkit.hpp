#pragma once

#include "resolve/resolve_context.hpp"
#include "resolve/root.hpp"

namespace cuvet {

// The ptxas, headers and host compiler that `nvcc` would use.
Toolkit inspect_toolkit(const ResolveContext& context, const Binary& nvcc);

}  // namespace cuvet
