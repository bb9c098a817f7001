#pragma once

#include "binary/elf.hpp"

namespace cuvet {

// If `binary` is libcuda or NVML, records whether it is a stub and reads its forward-compatibility
// note. `binary.linkage` must already be set.
void read_driver_traits(const Elf& elf, Binary& binary);

}  // namespace cuvet
