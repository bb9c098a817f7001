#pragma once

#include "resolve/software_spec.hpp"

namespace cuvet {

// Makes in-memory files for `spec` and loads them, so that the rules can evaluate it like installed
// software.
Software synthesize_software(const SoftwareSpec& spec);

}  // namespace cuvet
