#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace cuvet {

inline constexpr size_t k_max_directory_depth = 256;

enum class FileType : uint8_t { regular, directory, symlink, special };

struct FileStatus {
  FileType type = FileType::regular;
  uint64_t size = 0;
  bool is_executable = false;
  std::string identity;  // equal for all hard links to the file
};

struct DirectoryEntry {
  std::string name;
  FileType type = FileType::regular;
};

// An open regular file. Several threads may read it at once.
class File {
 public:
  virtual ~File() = default;
  [[nodiscard]] virtual const FileStatus& get_status() const = 0;
  // Fills `buffer` from `offset`, or throws ReadError.
  virtual void read(uint64_t offset, std::span<char> buffer) const = 0;

  [[nodiscard]] uint64_t size() const { return get_status().size; }
};

// A read-only file system with absolute paths. Every call follows symbolic links, and throws
// ReadError if `path` exists but cannot be accessed.
class FileTree {
 public:
  virtual ~FileTree() = default;
  [[nodiscard]] virtual std::unique_ptr<File> open_file(const std::string& path) const = 0;
  // Returns nullopt if `path` does not exist.
  [[nodiscard]] virtual std::optional<FileStatus> get_status(const std::string& path) const = 0;
  // Resolves symbolic links. Returns nullopt if `path` does not exist.
  [[nodiscard]] virtual std::optional<std::string> get_real_path(const std::string& path) const = 0;
  // Returns the entries sorted by name, or none if the directory does not exist.
  [[nodiscard]] virtual std::vector<DirectoryEntry> list_directory(
      const std::string& path) const = 0;
  // Reads up to `max_size` bytes, even if the reported size is 0, as in /proc. Returns nullopt if
  // `path` does not exist.
  [[nodiscard]] virtual std::optional<std::string> read_prefix(const std::string& path,
                                                               size_t max_size) const = 0;

  // Reads a text file of up to 32 MiB and strips its UTF-8 byte-order mark. Returns nullopt if
  // `path` does not exist.
  [[nodiscard]] std::optional<std::string> read_text(const std::string& path) const;
  // These return false instead of throwing ReadError.
  [[nodiscard]] bool has_type(FileType type, const std::string& path) const;
  [[nodiscard]] bool exists(const std::string& path) const;
  // For /proc and /sys: these treat an unreadable path as missing.
  [[nodiscard]] std::string read_text_or_empty(const std::string& path) const;
  [[nodiscard]] Strings list_names_or_empty(const std::string& directory) const;
};

}  // namespace cuvet
