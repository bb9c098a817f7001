#pragma once

#include "files/extent.hpp"

// Parses the headers of a zip. These functions throw ReadError if `zip` is corrupt or exceeds a
// limit.
namespace cuvet {

struct ZipEntry {
  std::string name;
  uint32_t mode = 0;  // Unix file type and permissions
  uint64_t header_offset = 0;
  uint64_t compressed_size = 0;
  uint64_t size = 0;
  uint32_t crc = 0;
  bool is_deflated = false;
};

std::vector<ZipEntry> read_zip_directory(const Extent& zip);

// Returns the range of `zip` that has the compressed data of `entry`.
Extent get_zip_entry_data(const Extent& zip, const ZipEntry& entry);

}  // namespace cuvet
