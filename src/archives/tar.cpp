#include <archive.h>
#include <archive_entry.h>

#include "archives/archive_readers.hpp"
#include "archives/inflate.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

class TarStore final : public MemberStore {
 public:
  explicit TarStore(FileSlice tar) : tar_(std::move(tar)) {}

  [[nodiscard]] ReadFunction open_member(uint64_t key) const override {
    return
        [this, key](uint64_t offset, std::span<char> buffer) { tar_.read(key + offset, buffer); };
  }
  [[nodiscard]] std::optional<FileSlice> find_slice(uint64_t key, uint64_t size) const override {
    return tar_.get_subslice(key, size);
  }

 private:
  FileSlice tar_;
};

constexpr uint64_t k_tar_record_size = 512;

// A libarchive read handle whose input is a FileSlice.
class LibarchiveReader {
 public:
  LibarchiveReader(const FileSlice& input, size_t block_size,
                   std::initializer_list<int (*)(archive*)> features)
      : input_(&input), buffer_(block_size, '\0') {
    for (const auto enable : features) enable(get_handle());
    if (archive_read_open2(get_handle(), this, nullptr, read_input, skip_input, nullptr) !=
        ARCHIVE_OK) {
      throw_error();
    }
  }

  [[nodiscard]] archive* get_handle() const { return archive_.get(); }

  // Returns null at the end of the archive.
  [[nodiscard]] archive_entry* read_next_entry() const {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(get_handle(), &entry);
    if (result == ARCHIVE_EOF) return nullptr;
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) throw_error();
    return entry;
  }

  [[noreturn]] void throw_error() const {
    const char* reason = archive_error_string(get_handle());
    throw ReadError(format_string("truncated or corrupt archive ({})",
                                  reason == nullptr ? "unknown error" : reason));
  }

 private:
  static la_ssize_t read_input(archive* /*archive*/, void* data, const void** bytes) {
    LibarchiveReader& self = *static_cast<LibarchiveReader*>(data);
    if (self.offset_ >= self.input_->size()) return 0;
    const size_t count =
        std::min<uint64_t>(self.buffer_.size(), self.input_->size() - self.offset_);
    try {
      self.input_->read(self.offset_, {self.buffer_.data(), count});
    } catch (const ReadError&) {
      return -1;
    }
    self.offset_ += count;
    *bytes = self.buffer_.data();
    return static_cast<la_ssize_t>(count);
  }

  static la_int64_t skip_input(archive* /*archive*/, void* data, la_int64_t requested_size) {
    LibarchiveReader& self = *static_cast<LibarchiveReader*>(data);
    // `umoci insert` omits the last file's padding, and container runtimes accept that.
    const uint64_t padded_size =
        (self.input_->size() + k_tar_record_size - 1) / k_tar_record_size * k_tar_record_size;
    const uint64_t count = std::min<uint64_t>(requested_size, padded_size - self.offset_);
    self.offset_ += count;
    return static_cast<la_int64_t>(count);
  }

  const FileSlice* input_;
  std::string buffer_;
  uint64_t offset_ = 0;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

// Decompresses only the first `size` bytes, or fewer if the stream is shorter.
std::string peek_decompressed(const FileSlice& file, size_t size) {
  constexpr size_t k_block_size = size_t{64} << 10;
  const LibarchiveReader reader(
      file, k_block_size,
      {archive_read_support_filter_gzip, archive_read_support_filter_zstd,
       archive_read_support_filter_bzip2, archive_read_support_filter_xz,
       archive_read_support_format_raw, archive_read_support_format_empty});
  std::string bytes(size, '\0');
  const la_ssize_t count = reader.read_next_entry() == nullptr
                               ? 0
                               : archive_read_data(reader.get_handle(), bytes.data(), size);
  if (count < 0) reader.throw_error();
  bytes.resize(count);
  return bytes;
}

std::string to_string_or_empty(const char* text) {
  return text == nullptr ? "" : text;
}

}  // namespace

bool is_compressed(std::string_view prefix) {
  return prefix.starts_with("\x1f\x8b") || prefix.starts_with("\x28\xb5\x2f\xfd") ||
         prefix.starts_with("BZh") || prefix.starts_with("\3757zXZ");
}

bool is_tar(std::string_view prefix) {
  constexpr size_t k_magic_offset = 257;
  return prefix.size() > k_magic_offset && prefix.substr(k_magic_offset).starts_with("ustar");
}

FileSlice decompress_tar(const FileSlice& file, const ProgressCallback& progress) {
  constexpr size_t k_block_size = size_t{1} << 20;
  const std::string prefix = file.read_up_to(0, 512);
  if (!is_compressed(prefix) || is_tar(prefix)) return file;
  if (const std::string header = peek_decompressed(file, k_tar_record_size); !is_tar(header)) {
    // A tar with no members, such as an empty layer, starts with its end-of-archive marker.
    if (header.find_first_not_of('\0') == std::string::npos) {
      return FileSlice::create_temporary(header.size());
    }
    throw ReadError("compressed file is not a tar archive; decompress it first");
  }
  const bool is_gzip = prefix[0] == '\x1f';
  if (auto decompressed = is_gzip ? gunzip_single_pass(file, progress) : std::nullopt) {
    return *decompressed;
  }
  FileSlice output = FileSlice::create_temporary(0);
  if (is_gzip) return gunzip_streaming(file, std::move(output), progress);
  const LibarchiveReader reader(
      file, k_block_size,
      {archive_read_support_filter_zstd, archive_read_support_filter_bzip2,
       archive_read_support_filter_xz, archive_read_support_format_raw});
  if (reader.read_next_entry() == nullptr) return output;
  std::string buffer(k_block_size, '\0');
  for (la_ssize_t count = 0;
       (count = archive_read_data(reader.get_handle(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0) reader.throw_error();
    output.append({buffer.data(), static_cast<size_t>(count)});
    progress(archive_filter_bytes(reader.get_handle(), -1), file.size());
  }
  return output;
}

void read_tar(const FileSlice& tar, const MemberCallback& add_member, bool requires_end_marker) {
  if (!requires_end_marker && tar.size() == 0) return;
  const auto store = std::make_shared<TarStore>(tar);
  const LibarchiveReader reader(tar, 8 * k_tar_record_size, {archive_read_support_format_tar});
  uint64_t data_end = 0;
  while (archive_entry* entry = reader.read_next_entry()) {
    const auto type = archive_entry_filetype(entry);
    ArchiveMember member{.is_executable = (archive_entry_perm(entry) & 0111) != 0,
                         .is_hard_link = archive_entry_hardlink(entry) != nullptr,
                         .size = static_cast<uint64_t>(archive_entry_size(entry)),
                         .key = static_cast<uint64_t>(archive_filter_bytes(reader.get_handle(), 0)),
                         .store = store};
    member.type = type == AE_IFDIR   ? FileType::directory
                  : type == AE_IFLNK ? FileType::symlink
                  : type == AE_IFREG ? FileType::regular
                                     : FileType::special;
    // A sparse file is not stored contiguously, so it is skipped. Logs can be sparse; libraries are
    // not.
    if (archive_entry_sparse_count(entry) > 0) {
      member = {.type = FileType::special, .key = member.key};
    }
    member.link_target = to_string_or_empty(member.is_hard_link ? archive_entry_hardlink(entry)
                                                                : archive_entry_symlink(entry));
    data_end = member.key + tar.get_subslice(member.key, member.size).size();
    add_member(to_string_or_empty(archive_entry_pathname(entry)), std::move(member));
  }
  if (requires_end_marker && tar.size() < data_end + k_tar_record_size) {
    throw ReadError("truncated tar archive: no end-of-archive marker");
  }
}

}  // namespace cuvet
