#pragma once

#include <map>

#include "archives/archive_readers.hpp"

namespace cuvet {

// A tree with chroot semantics: neither symbolic links nor `..` can escape its root.
class RootedTree : public FileTree {
 public:
  // Exposes `directory` of `source_tree` at the same path, as a container mounts the home
  // directory. `source_tree` must outlive this tree.
  void bind_mount(const FileTree& source_tree, const std::string& directory);

  [[nodiscard]] std::unique_ptr<File> open_file(const std::string& path) const final;
  [[nodiscard]] std::optional<FileStatus> get_status(const std::string& path) const final;
  [[nodiscard]] std::optional<std::string> get_real_path(const std::string& path) const final;
  [[nodiscard]] std::vector<DirectoryEntry> list_directory(const std::string& path) const final;
  [[nodiscard]] std::optional<std::string> read_prefix(const std::string& path,
                                                       size_t max_size) const final;

 protected:
  struct PathEntry {
    FileStatus status;
    std::string link_target;
  };

  // For these, the parent directories of `path` must contain no symbolic links.
  [[nodiscard]] virtual std::optional<PathEntry> find_entry(const std::string& path) const = 0;
  [[nodiscard]] virtual std::vector<DirectoryEntry> list_resolved(
      const std::string& path) const = 0;
  [[nodiscard]] virtual std::unique_ptr<File> open_resolved(const std::string& path) const = 0;

  // Resolves symbolic links and `..`. A missing component yields nullopt, or is appended unchanged
  // if `allow_missing`.
  [[nodiscard]] std::optional<std::string> resolve_path(const std::string& path,
                                                        bool allow_missing) const;

 private:
  [[nodiscard]] bool is_in_mount(const std::string& path) const;

  const FileTree* mounted_tree_ = nullptr;
  std::string mount_point_;
};

// A host directory used as a root file system, such as an extracted container image.
class ChrootTree final : public RootedTree {
 public:
  ChrootTree(const FileTree& host, std::string directory)
      : host_(&host), root_directory_(std::move(directory)) {}

 protected:
  [[nodiscard]] std::optional<PathEntry> find_entry(const std::string& path) const override;
  [[nodiscard]] std::vector<DirectoryEntry> list_resolved(const std::string& path) const override {
    return host_->list_directory(root_directory_ + path);
  }
  [[nodiscard]] std::unique_ptr<File> open_resolved(const std::string& path) const override {
    return host_->open_file(root_directory_ + path);
  }

 private:
  const FileTree* host_;
  std::string root_directory_;
};

}  // namespace cuvet
