#pragma once

#include "binary/elf.hpp"
#include "facts/version.hpp"

namespace cuvet {

// Returns the version of the static CUDA runtime in the last `max_search_size` bytes of the code
// sections of `elf`, or an empty version.
Version find_runtime_version(const Elf& elf, uint64_t max_search_size = UINT64_MAX);

// Returns the version in the banner of ptxas, nvcc, NVRTC or a related tool, or an empty version
// for other files.
Version find_compiler_version(const Elf& elf);

}  // namespace cuvet
