#pragma once

#include <optional>

#include "facts/binary.hpp"
#include "files/extent.hpp"

// Reads the GPU code and import names of Windows DLLs. Imports are not resolved.
namespace cuvet {

bool is_portable_executable(const Extent& file_extent);
void read_windows_headers(const Extent& file_extent, Binary& binary);
std::optional<Extent> find_windows_fatbins(const Extent& file_extent);

}  // namespace cuvet
