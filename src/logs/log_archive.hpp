#pragma once

#include <functional>
#include <span>
#include <string>

namespace cuvet {

// Fills the buffer unless the stream ends, and returns the byte count. Throws ReadError.
using ReadChunk = std::function<size_t(std::span<char> buffer)>;

// Whether `first_bytes` starts an xz, bzip2 or zstd stream, a zip or a tar.
bool is_log_archive(std::string_view first_bytes);

// Streams the archive that starts with `first_bytes`, and calls `read_member` for each regular
// file. The member name is empty for a compressed stream that is not an archive. Throws ReadError.
void read_log_archive(std::string first_bytes, const ReadChunk& read_rest,
                      const std::function<void(const std::string&, const ReadChunk&)>& read_member);

}  // namespace cuvet
