// Decompresses and verifies the members of a zip. libarchive does not expose the offsets of
// members' compressed data, which parallel decompression needs.

#include <libdeflate.h>
#include <sys/stat.h>

#include <atomic>

#include "archives/archive_readers.hpp"
#include "archives/inflate.hpp"
#include "archives/zip_directory.hpp"
#include "support/format.hpp"
#include "support/parallel.hpp"

namespace cuvet {
namespace {

constexpr uint64_t k_max_in_memory_size = uint64_t{4} << 20;

class SliceFile final : public File {
 public:
  explicit SliceFile(FileSlice slice) : slice_(std::move(slice)), status_{.size = slice_.size()} {}

  [[nodiscard]] const FileStatus& get_status() const override { return status_; }
  void read(uint64_t offset, std::span<char> buffer) const override { slice_.read(offset, buffer); }

 private:
  FileSlice slice_;
  FileStatus status_;
};

struct ZipRecord : ZipEntry {
  uint64_t cache_offset = 0;  // offset in `ZipStore::cache`, if `is_cached()`

  [[nodiscard]] bool is_cached() const { return is_deflated && size > k_max_in_memory_size; }
};

class ZipStore final : public MemberStore {
 public:
  FileSlice zip;
  FileSlice cache;  // temporary file with the decompressed data of large members
  std::vector<ZipRecord> records;

  [[nodiscard]] FileSlice get_compressed_data(const ZipRecord& record) const {
    const SliceFile file(zip);
    const Extent data = get_zip_entry_data(Extent(file), record);
    return zip.get_subslice(data.get_file_offset(), data.size());
  }

  [[nodiscard]] bool verify_checksum(const ZipRecord& record) const {
    const FileSlice bytes = get_compressed_data(record);
    if (record.is_cached()) {
      return inflate(bytes, cache.get_subslice(record.cache_offset, record.size)) == record.crc;
    }
    if (record.is_deflated) {
      std::string text(record.size, '\0');
      return inflate(bytes, text) == record.crc;
    }
    uint32_t crc = 0;
    for (uint64_t offset = 0; offset < bytes.size(); offset += k_max_in_memory_size) {
      const std::string block = bytes.read_up_to(offset, k_max_in_memory_size);
      crc = libdeflate_crc32(crc, block.data(), block.size());
    }
    return crc == record.crc && record.size == record.compressed_size;
  }

  [[nodiscard]] std::optional<FileSlice> find_slice(uint64_t key, uint64_t size) const override {
    const ZipRecord& record = records[key];
    if (record.is_cached()) return cache.get_subslice(record.cache_offset, size);
    return record.is_deflated ? std::nullopt : std::optional(get_compressed_data(record));
  }

  [[nodiscard]] ReadFunction open_member(uint64_t key) const override {
    if (auto stored_slice = find_slice(key, records[key].size)) {
      return [stored_slice = std::move(*stored_slice)](uint64_t offset, std::span<char> buffer) {
        stored_slice.read(offset, buffer);
      };
    }
    std::string bytes(records[key].size, '\0');
    if (!inflate(get_compressed_data(records[key]), bytes)) {
      throw ReadError("file changed while being read");
    }
    return [bytes = std::move(bytes)](uint64_t offset, std::span<char> buffer) {
      bytes.copy(buffer.data(), buffer.size(), offset);
    };
  }
};

std::shared_ptr<const ZipStore> make_zip_store(const FileSlice& zip) {
  auto store = std::make_shared<ZipStore>();
  store->zip = zip;
  const SliceFile file(zip);
  uint64_t cache_size = 0;
  for (ZipEntry& entry : read_zip_directory(Extent(file))) {
    const ZipRecord& record = store->records.emplace_back(std::move(entry), cache_size);
    if (record.is_cached()) cache_size += record.size;
  }
  if (cache_size / k_max_deflate_ratio > zip.size()) {
    throw ReadError(
        format_string("corrupt zip: uncompressed size {} is impossible for archive size {}",
                      cache_size, zip.size()));
  }
  if (cache_size > 0) store->cache = FileSlice::create_temporary(cache_size);
  return store;
}

}  // namespace

bool is_zip(std::string_view prefix) {
  return prefix.starts_with("PK\3\4");
}

void read_zip(const FileSlice& zip, const MemberCallback& add_member,
              const ProgressCallback& progress) {
  const auto store = make_zip_store(zip);
  std::vector<const ZipRecord*> largest_first;
  largest_first.reserve(store->records.size());
  for (const ZipRecord& record : store->records) largest_first.push_back(&record);
  std::ranges::stable_sort(largest_first, std::greater(), &ZipRecord::size);
  std::atomic<uint64_t> processed_size = 0;
  progress(0, zip.size());
  parallel_for(store->records.size(), [&](size_t index) {
    const ZipRecord& record = *largest_first[index];
    if (!store->verify_checksum(record)) {
      throw ReadError(format_string("corrupt zip: checksum mismatch in {}", record.name));
    }
    progress(processed_size += record.compressed_size, zip.size());
  });
  constexpr uint64_t k_max_link_size = 4096;
  for (size_t index = 0; index < store->records.size(); ++index) {
    const ZipRecord& record = store->records[index];
    ArchiveMember member{record.name.ends_with('/') ? FileType::directory : FileType::regular,
                         (record.mode & 0111) != 0,
                         false,
                         record.size,
                         index,
                         store};
    if (S_ISLNK(record.mode) && member.size < k_max_link_size) {
      member.type = FileType::symlink;
      member.link_target.resize(member.size);
      store->open_member(index)(0, member.link_target);
    }
    add_member(record.name, std::move(member));
  }
}

}  // namespace cuvet
