#pragma once

#include <functional>

#include "archives/slice.hpp"
#include "files/file_tree.hpp"

// Readers for tar, zip and squashfs. Each throws ReadError if the archive is corrupt or exceeds a
// limit.
namespace cuvet {

using ReadFunction = std::function<void(uint64_t offset, std::span<char> buffer)>;

// Provides the contents of an archive's members, identified by `ArchiveMember::key`.
class MemberStore {
 public:
  virtual ~MemberStore() = default;
  [[nodiscard]] virtual ReadFunction open_member(uint64_t key) const = 0;
  // Returns nullopt unless the member is stored uncompressed and contiguously in a file.
  [[nodiscard]] virtual std::optional<FileSlice> find_slice(uint64_t /*key*/,
                                                            uint64_t /*size*/) const {
    return std::nullopt;
  }
};

struct ArchiveMember {
  FileType type = FileType::directory;
  bool is_executable = false;
  bool is_hard_link = false;
  uint64_t size = 0;
  uint64_t key = 0;
  std::shared_ptr<const MemberStore> store;
  std::string link_target;
};

using MemberCallback = std::function<void(const std::string& name, ArchiveMember member)>;

bool is_compressed(std::string_view prefix);
bool is_tar(std::string_view prefix);
bool is_zip(std::string_view prefix);

// Decompresses a gzip, zstd, bzip2 or xz `file` to a temporary file; returns any other `file`
// unchanged. Throws after the first block if the decompressed data is not a tar archive.
FileSlice decompress_tar(const FileSlice& file, const ProgressCallback& progress);
// Pass false as `requires_end_marker` for image layers, which may omit the end-of-archive marker.
void read_tar(const FileSlice& tar, const MemberCallback& add_member,
              bool requires_end_marker = true);
// Verifies the CRC of every member.
void read_zip(const FileSlice& zip, const MemberCallback& add_member,
              const ProgressCallback& progress);

// Returns `file` if it is a squashfs, its root partition if it is a SIF image, and otherwise
// nullopt.
std::optional<FileSlice> find_squashfs(const FileSlice& file);
// Member contents are read lazily.
void read_squashfs(const FileSlice& squashfs, const MemberCallback& add_member);

}  // namespace cuvet
