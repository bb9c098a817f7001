// The record layouts are from section 4.3 of PKWARE's APPNOTE.TXT.

#include "archives/zip_directory.hpp"

#include "archives/archive_readers.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

struct [[gnu::packed]] ZipLocalHeader {
  uint32_t signature;
  uint16_t version_needed;
  uint16_t flags;
  uint16_t method;
  uint32_t modification_time;
  uint32_t crc;
  uint32_t compressed_size;
  uint32_t size;
  uint16_t name_size;
  uint16_t extra_size;
};

struct [[gnu::packed]] ZipCentralHeader {
  uint32_t signature;
  uint16_t version_made_by;
  uint16_t version_needed;
  uint16_t flags;
  uint16_t method;
  uint32_t modification_time;
  uint32_t crc;
  uint32_t compressed_size;
  uint32_t size;
  uint16_t name_size;
  uint16_t extra_size;
  uint16_t comment_size;
  uint16_t disk;
  uint16_t internal_attributes;
  uint32_t external_attributes;
  uint32_t local_header_offset;
};

struct [[gnu::packed]] ZipExtraHeader {
  uint16_t id;
  uint16_t size;
};

// The comment size and the comment follow.
struct [[gnu::packed]] ZipEndRecord {
  uint32_t signature;
  uint16_t disk;
  uint16_t directory_disk;
  uint16_t disk_entry_count;
  uint16_t entry_count;
  uint32_t directory_size;
  uint32_t directory_offset;
};

struct [[gnu::packed]] Zip64Locator {
  uint32_t signature;
  uint32_t disk;
  uint64_t end_record_offset;
  uint32_t disk_count;
};

struct [[gnu::packed]] Zip64EndRecord {
  uint32_t signature;
  uint64_t record_size;
  uint16_t version_made_by;
  uint16_t version_needed;
  uint32_t disk;
  uint32_t directory_disk;
  uint64_t disk_entry_count;
  uint64_t entry_count;
  uint64_t directory_size;
  uint64_t directory_offset;
};

Extent get_central_directory(const Extent& zip) {
  constexpr size_t k_max_trailer_size = sizeof(Zip64Locator) + sizeof(ZipEndRecord) + 2 + 65535;
  const std::string tail = zip.read_up_to(
      zip.size() - std::min<uint64_t>(zip.size(), k_max_trailer_size), k_max_trailer_size);
  const size_t end_record_offset = tail.rfind("PK\5\6");
  if (end_record_offset == std::string::npos) {
    throw ReadError("truncated zip: no end-of-central-directory record");
  }
  if (end_record_offset < sizeof(Zip64Locator) ||
      tail.compare(end_record_offset - sizeof(Zip64Locator), 4, "PK\6\7") != 0) {
    const auto record = load_value<ZipEndRecord>(tail, end_record_offset);
    return zip.get_subrange(record.directory_offset, record.directory_size, "the zip directory");
  }
  const auto locator = load_value<Zip64Locator>(tail, end_record_offset - sizeof(Zip64Locator));
  const auto record = zip.read<Zip64EndRecord>(locator.end_record_offset, "the zip64 end record");
  if (const uint64_t entry_count = record.entry_count; entry_count > k_max_entry_count) {
    throw ReadError(format_string("zip entry count {} exceeds {}", entry_count, k_max_entry_count));
  }
  return zip.get_subrange(record.directory_offset, record.directory_size, "the zip directory");
}

// Replaces each field of `entry` that overflowed 32 bits with its value from `extra_fields`.
void apply_zip64_extra_field(ZipEntry& entry, std::string_view extra_fields) {
  constexpr uint16_t k_zip64_id = 1;
  constexpr uint32_t k_zip64_sentinel = 0xffffffff;
  while (extra_fields.size() >= sizeof(ZipExtraHeader)) {
    const auto header = load_value<ZipExtraHeader>(extra_fields);
    size_t offset = sizeof header;
    for (uint64_t* value : {&entry.size, &entry.compressed_size, &entry.header_offset}) {
      if (header.id != k_zip64_id || *value != k_zip64_sentinel) continue;
      *value = load_value<uint64_t>(extra_fields, offset);
      offset += sizeof *value;
    }
    extra_fields.remove_prefix(std::min(extra_fields.size(), sizeof header + header.size));
  }
}

// Reads the entry at `offset`, and advances `offset` to the next one.
ZipEntry read_zip_entry(BufferedReader& directory, uint64_t& offset) {
  constexpr size_t k_readahead_size = size_t{64} << 10;
  constexpr uint16_t k_encrypted_flag = 1;
  constexpr uint16_t k_deflate_method = 8;
  const std::string_view bytes =
      directory.read_at(offset, sizeof(ZipCentralHeader), k_readahead_size);
  if (!bytes.starts_with("PK\1\2")) {
    throw ReadError(
        format_string("corrupt zip: invalid signature at central directory offset {}", offset));
  }
  const auto header = load_value<ZipCentralHeader>(bytes);
  if ((header.flags & k_encrypted_flag) != 0 ||
      (header.method != 0 && header.method != k_deflate_method)) {
    throw ReadError(
        "zip entry is encrypted or uses a method other than deflate; extract the archive first");
  }
  const size_t variable_size = size_t{header.name_size} + header.extra_size;
  const std::string_view name_and_extra =
      directory.read_at(offset + sizeof header, variable_size, k_readahead_size)
          .substr(0, variable_size);
  const std::string_view name = name_and_extra.substr(0, header.name_size);
  ZipEntry entry{.name = replace_all(std::string(name), "\\", "/"),
                 .mode = header.external_attributes >> 16,
                 .header_offset = header.local_header_offset,
                 .compressed_size = header.compressed_size,
                 .size = header.size,
                 .crc = header.crc,
                 .is_deflated = header.method == k_deflate_method};
  apply_zip64_extra_field(entry, name_and_extra.substr(name.size()));
  offset += sizeof header + variable_size + header.comment_size;
  return entry;
}

}  // namespace

std::vector<ZipEntry> read_zip_directory(const Extent& zip) {
  BufferedReader directory(get_central_directory(zip));
  std::vector<ZipEntry> entries;
  uint64_t total_size = 0;
  for (uint64_t offset = 0; offset < directory.get_extent().size();) {
    const ZipEntry& entry = entries.emplace_back(read_zip_entry(directory, offset));
    total_size += entry.size;
    // `total_size` can wrap around if `entry.size` exceeds the limit.
    if (const uint64_t size = std::max(entry.size, total_size); size > k_max_uncompressed_size) {
      throw ReadError(format_string("uncompressed size {} exceeds 256 GiB", size));
    }
    if (entries.size() > k_max_entry_count) {
      throw ReadError(format_string("zip entry count exceeds {}", k_max_entry_count));
    }
  }
  return entries;
}

Extent get_zip_entry_data(const Extent& zip, const ZipEntry& entry) {
  const std::string bytes = zip.read_up_to(entry.header_offset, sizeof(ZipLocalHeader));
  if (!is_zip(bytes)) {
    throw ReadError(
        format_string("corrupt zip: no local file header at offset {}", entry.header_offset));
  }
  const auto header = load_value<ZipLocalHeader>(bytes);
  return zip.get_subrange(
      entry.header_offset + sizeof header + header.name_size + header.extra_size,
      entry.compressed_size, "a zip member");
}

}  // namespace cuvet
