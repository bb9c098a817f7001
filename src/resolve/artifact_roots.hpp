#pragma once

#include "resolve/file_roots.hpp"

namespace cuvet {

// The roots of a package or archive that is not installed. Its external dependencies are reported
// as unchecked, not as missing.
RootSet find_artifact_roots(const ResolveContext& context, const Strings& selected_packages);

}  // namespace cuvet
