#pragma once

#include "files/file_tree.hpp"

namespace cuvet {

// The host's file system. Uses pread() rather than mmap(): it is as fast, and concurrent truncation
// causes an error instead of SIGBUS.
class HostTree final : public FileTree {
 public:
  [[nodiscard]] std::unique_ptr<File> open_file(const std::string& path) const override;
  [[nodiscard]] std::optional<FileStatus> get_status(const std::string& path) const override;
  [[nodiscard]] std::optional<std::string> get_real_path(const std::string& path) const override;
  [[nodiscard]] std::vector<DirectoryEntry> list_directory(const std::string& path) const override;
  [[nodiscard]] std::optional<std::string> read_prefix(const std::string& path,
                                                       size_t max_size) const override;
};

}  // namespace cuvet
