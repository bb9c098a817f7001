#pragma once

#include <functional>
#include <string_view>

#include "binary/module.hpp"
#include "files/extent.hpp"

namespace cuvet {

// The magic number, version 1 and a header size of 16.
inline constexpr std::string_view k_fatbin_magic{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};

// Reads the fatbin at `offset`, which may come from a tool other than nvcc. Throws ReadError if it
// is corrupt.
Module read_fatbin(BufferedReader& reader, uint64_t offset);

// Adds the fatbins of `extent` to `counter`, marking those without kernels as placeholders.
// `extent` must contain only fatbins and padding, as .nv_fatbin does. Throws ReadError.
void read_fatbin_sequence(const Extent& extent, const std::string& section_name,
                          ModuleStorage storage, ModuleCounter& counter);

inline constexpr uint64_t k_max_image_size = uint64_t{128} << 20;

// Decompresses each image of a fatbin sequence and calls `consume_image`, concurrently from several
// threads.
void decompress_images(
    const Extent& extent,
    const std::function<void(const CodeImage&, std::string_view)>& consume_image);

}  // namespace cuvet
