#include "logs/log_archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <utility>

#include "archives/archive_readers.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

struct ArchiveInput {
  std::string buffer;
  const ReadChunk* read_rest;
  bool is_at_start = true;
};

la_ssize_t read_archive_input(archive* reader, void* data, const void** bytes) {
  ArchiveInput& input = *static_cast<ArchiveInput*>(data);
  *bytes = input.buffer.data();
  try {
    return static_cast<la_ssize_t>(std::exchange(input.is_at_start, false)
                                       ? input.buffer.size()
                                       : (*input.read_rest)(input.buffer));
  } catch (const ReadError& error) {
    archive_set_error(reader, EIO, "%s", error.what());
    return -1;
  }
}

[[noreturn]] void throw_archive_error(archive* reader) {
  const char* reason = archive_error_string(reader);
  throw ReadError(format_string("the archive is truncated, damaged or encrypted ({})",
                                reason == nullptr ? "unknown libarchive error" : reason));
}

}  // namespace

bool is_log_archive(std::string_view first_bytes) {
  return is_compressed(first_bytes) || is_zip(first_bytes) || is_tar(first_bytes);
}

void read_log_archive(
    std::string first_bytes, const ReadChunk& read_rest,
    const std::function<void(const std::string&, const ReadChunk&)>& read_member) {
  ArchiveInput input{std::move(first_bytes), &read_rest};
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(), archive_read_free);
  archive* reader = owner.get();
  for (const auto enable_support :
       {archive_read_support_filter_gzip, archive_read_support_filter_xz,
        archive_read_support_filter_bzip2, archive_read_support_filter_zstd,
        archive_read_support_format_zip_streamable, archive_read_support_format_tar,
        archive_read_support_format_raw, archive_read_support_format_empty}) {
    enable_support(reader);
  }
  if (archive_read_open(reader, &input, nullptr, read_archive_input, nullptr) != ARCHIVE_OK) {
    throw_archive_error(reader);
  }
  uint64_t total_size = 0;
  const ReadChunk read_data = [&](std::span<char> buffer) {
    const la_ssize_t count = archive_read_data(reader, buffer.data(), buffer.size());
    if (count < 0) throw_archive_error(reader);
    total_size += count;
    if (total_size > k_max_uncompressed_size) {
      throw ReadError(format_string("unpacked size {} exceeds {} GiB", total_size,
                                    k_max_uncompressed_size >> 30));
    }
    return static_cast<size_t>(count);
  };
  archive_entry* entry = nullptr;
  for (int result = 0; (result = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) throw_archive_error(reader);
    const char* path = archive_entry_pathname(entry);
    const std::string name =
        path == nullptr || archive_format(reader) == ARCHIVE_FORMAT_RAW ? "" : path;
    // macOS adds a binary file of metadata for each member.
    if (archive_entry_filetype(entry) == AE_IFREG && !name.starts_with("__MACOSX/")) {
      read_member(name, read_data);
    }
  }
}

}  // namespace cuvet
