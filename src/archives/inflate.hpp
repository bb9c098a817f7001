#pragma once

#include <optional>

#include "archives/slice.hpp"

// libdeflate is three times as fast as zlib, but needs its entire input and output in memory. Files
// are therefore memory-mapped, and their pages released periodically. If mmap() fails, as under
// `ulimit -v`, zlib is the fallback. If a mapped file shrinks or the disk fills, the process
// receives SIGBUS.
namespace cuvet {

inline constexpr uint64_t k_max_deflate_ratio = 1032;

// Decompresses a raw deflate stream. Returns the CRC-32 of the output, or nullopt unless the output
// fills `destination` exactly.
std::optional<uint32_t> inflate(const FileSlice& compressed, const FileSlice& destination);
std::optional<uint32_t> inflate(const FileSlice& compressed, std::string& destination);

// Returns nullopt unless `compressed` is a single valid gzip member whose uncompressed size can be
// estimated.
std::optional<FileSlice> gunzip_single_pass(const FileSlice& compressed,
                                            const ProgressCallback& progress);
// Decompresses any gzip file with zlib and appends to `destination`. Throws ReadError.
FileSlice gunzip_streaming(const FileSlice& compressed, FileSlice destination,
                           const ProgressCallback& progress);

}  // namespace cuvet
