#pragma once

#include <optional>
#include <string_view>

#include "binary/module.hpp"
#include "files/extent.hpp"

namespace cuvet {

// Reads a cubin outside a fatbin at `offset`. Returns nullopt if the data is not a cubin, and
// throws ReadError if it is a corrupt one.
std::optional<Module> read_cubin(BufferedReader& reader, uint64_t offset);

// Whether the complete image `cubin` has no functions, as nvcc emits for a source file without
// kernels.
bool is_cubin_without_code(std::string_view cubin);

}  // namespace cuvet
