// A SIF's layout is in pkg/sif/sif.go of github.com/apptainer/sif.

#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/dir_reader.h>
#include <sqfs/error.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/super.h>
#include <sys/stat.h>

#include <cstring>
#include <mutex>
#include <utility>

#include "archives/archive_readers.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

void require_squashfs_success(int result) {
  if (result == SQFS_ERROR_UNSUPPORTED) {
    throw ReadError("unsupported squashfs compression");
  }
  if (result < 0) throw ReadError("truncated or corrupt squashfs");
}

template <typename T>
using SquashfsPointer = std::unique_ptr<T, void (*)(void*)>;

template <typename T>
SquashfsPointer<T> wrap_squashfs_object(T* raw_pointer) {
  if (raw_pointer == nullptr) require_squashfs_success(-1);
  return {raw_pointer, sqfs_destroy};
}

struct SquashfsFile : sqfs_file_t {
  explicit SquashfsFile(FileSlice source) : sqfs_file_t{}, slice(std::move(source)) {
    get_size = [](const sqfs_file_t* file) -> sqfs_u64 {
      return static_cast<const SquashfsFile*>(file)->slice.size();
    };
    read_at = [](sqfs_file_t* file, sqfs_u64 offset, void* buffer, size_t size) -> int {
      try {
        static_cast<SquashfsFile*>(file)->slice.read(offset, {static_cast<char*>(buffer), size});
        return 0;
      } catch (const ReadError&) {
        return SQFS_ERROR_IO;
      }
    };
  }

  FileSlice slice;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): its members keep it alive
class SquashfsStore final : public MemberStore, public std::enable_shared_from_this<SquashfsStore> {
 public:
  explicit SquashfsStore(const FileSlice& slice) : file_(slice) {
    require_squashfs_success(sqfs_super_read(&superblock_, &file_));
    if (superblock_.bytes_used > slice.size()) require_squashfs_success(-1);
    if (superblock_.inode_count > k_max_entry_count) {
      throw ReadError(format_string("squashfs inode count {} exceeds {}", superblock_.inode_count,
                                    k_max_entry_count));
    }
  }

  void visit_entries(const MemberCallback& add_member) {
    const auto compressor = make_compressor();
    const auto directory_reader =
        wrap_squashfs_object(sqfs_dir_reader_create(&superblock_, compressor.get(), &file_, 0));
    sqfs_inode_generic_t* root = nullptr;
    require_squashfs_success(sqfs_dir_reader_get_root_inode(directory_reader.get(), &root));
    visit_entries(*directory_reader, Inode(root, sqfs_free), "", add_member, 0);
  }

  // Each open file has its own reader, so that files can be decompressed in parallel.
  [[nodiscard]] ReadFunction open_member(uint64_t key) const override {
    struct OpenFile {
      SquashfsPointer<sqfs_compressor_t> compressor;
      SquashfsPointer<sqfs_data_reader_t> reader;
      std::mutex mutex;
    };
    auto compressor = make_compressor();
    auto reader = wrap_squashfs_object(
        sqfs_data_reader_create(&file_, superblock_.block_size, compressor.get(), 0));
    require_squashfs_success(sqfs_data_reader_load_fragment_table(reader.get(), &superblock_));
    const auto open_file = std::make_shared<OpenFile>(std::move(compressor), std::move(reader));
    return [open_file, inode = file_inodes_[key].get()](uint64_t offset, std::span<char> buffer) {
      const std::scoped_lock lock(open_file->mutex);
      const int count = sqfs_data_reader_read(open_file->reader.get(), inode, offset, buffer.data(),
                                              buffer.size());
      require_squashfs_success(count == std::ssize(buffer) ? 0 : -1);
    };
  }

 private:
  using Inode = SquashfsPointer<sqfs_inode_generic_t>;

  [[nodiscard]] SquashfsPointer<sqfs_compressor_t> make_compressor() const {
    sqfs_compressor_config_t config{};
    require_squashfs_success(sqfs_compressor_config_init(
        &config, static_cast<SQFS_COMPRESSOR>(superblock_.compression_id), superblock_.block_size,
        SQFS_COMP_FLAG_UNCOMPRESS));
    sqfs_compressor_t* raw_pointer = nullptr;
    require_squashfs_success(sqfs_compressor_create(&config, &raw_pointer));
    return wrap_squashfs_object(raw_pointer);
  }

  void visit_entries(sqfs_dir_reader_t& directory_reader, const Inode& directory,
                     const std::string& path, const MemberCallback& add_member, int depth) {
    if (std::cmp_greater(depth, k_max_directory_depth)) {
      throw ReadError(format_string("squashfs directory depth exceeds {}", k_max_directory_depth));
    }
    std::vector<std::pair<std::string, Inode>> subdirectories;
    require_squashfs_success(sqfs_dir_reader_open_dir(&directory_reader, directory.get(), 0));
    for (sqfs_dir_entry_t* raw_entry = nullptr;;) {
      const int result = sqfs_dir_reader_read(&directory_reader, &raw_entry);
      require_squashfs_success(result);
      if (result > 0) break;
      const SquashfsPointer<sqfs_dir_entry_t> entry(raw_entry, sqfs_free);
      if (++entry_count_ > k_max_entry_count) {
        throw ReadError(format_string("squashfs entry count exceeds {}", k_max_entry_count));
      }
      std::string name =
          path + "/" + std::string(reinterpret_cast<const char*>(entry->name), entry->size + 1);
      sqfs_inode_generic_t* raw_inode = nullptr;
      require_squashfs_success(sqfs_dir_reader_get_inode(&directory_reader, &raw_inode));
      Inode inode(raw_inode, sqfs_free);
      const bool is_directory = S_ISDIR(inode->base.mode);
      add_member(name, is_directory ? ArchiveMember() : make_member(inode));
      if (is_directory) subdirectories.emplace_back(std::move(name), std::move(inode));
    }
    for (const auto& [name, inode] : subdirectories) {
      visit_entries(directory_reader, inode, name, add_member, depth + 1);
    }
  }

  ArchiveMember make_member(Inode& inode) {
    const uint16_t mode = inode->base.mode;
    if (S_ISLNK(mode)) {
      return {.type = FileType::symlink,
              .link_target = {reinterpret_cast<const char*>(inode->extra),
                              inode->data.slink.target_size}};
    }
    if (!S_ISREG(mode)) return {.type = FileType::special};
    sqfs_u64 size = 0;
    require_squashfs_success(sqfs_inode_get_file_size(inode.get(), &size));
    file_inodes_.push_back(std::move(inode));
    return {FileType::regular,       (mode & 0111) != 0, false, size,
            file_inodes_.size() - 1, shared_from_this()};
  }

  mutable SquashfsFile file_;
  sqfs_super_t superblock_{};
  std::vector<Inode> file_inodes_;
  size_t entry_count_ = 0;
};

template <typename T>
T read_sif_field(const FileSlice& file, uint64_t offset) {
  T value{};
  file.read(offset, {reinterpret_cast<char*>(&value), sizeof value});
  return value;
}

}  // namespace

std::optional<FileSlice> find_squashfs(const FileSlice& file) {
  constexpr uint64_t k_magic_offset = 32;
  constexpr uint64_t k_count_offset = 88;
  constexpr uint64_t k_descriptor_size = 585;
  constexpr uint64_t k_max_descriptor_count = 4096;
  constexpr int32_t k_partition_type = 0x4004;
  constexpr int32_t k_primary_system = 2;
  if (file.read_up_to(0, 4) == "hsqs") return file;
  if (file.read_up_to(k_magic_offset, 9) != "SIF_MAGIC") return std::nullopt;
  const auto table_offset = read_sif_field<uint64_t>(file, k_count_offset + 8);
  for (uint64_t index = 0;
       index < std::min(read_sif_field<uint64_t>(file, k_count_offset), k_max_descriptor_count);
       ++index) {
    const uint64_t offset = table_offset + index * k_descriptor_size;
    if (read_sif_field<int32_t>(file, offset) != k_partition_type ||
        read_sif_field<int32_t>(file, offset + 205) != k_primary_system) {
      continue;
    }
    FileSlice root = file.get_subslice(read_sif_field<uint64_t>(file, offset + 17),
                                       read_sif_field<uint64_t>(file, offset + 25));
    if (root.read_up_to(0, 4) == "hsqs") return root;
  }
  throw ReadError(
      "SIF root partition is not a plain squashfs (encrypted, ext3 or OCI-SIF); build a sandbox "
      "from the image and check that");
}

void read_squashfs(const FileSlice& squashfs, const MemberCallback& add_member) {
  std::make_shared<SquashfsStore>(squashfs)->visit_entries(add_member);
}

}  // namespace cuvet
