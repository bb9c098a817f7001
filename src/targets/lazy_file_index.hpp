#pragma once

#include "facts/inventory.hpp"
#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// A FileIndex that reads from `tree` on demand and caches each result in the inventory. `tree` must
// outlive it.
class LazyFileIndex final : public FileIndex {
 public:
  explicit LazyFileIndex(const FileTree& tree) : tree_(&tree) {}

  // Records the versions of the NVIDIA library wheels in `target`. The wheel metadata is the only
  // source for the versions of their files.
  void register_wheel_versions(const Target& target);

  const DirectoryListing& get_directory(const std::string& path) override;
  const Binary* find_binary(const std::string& path) override;
  std::string find_text_after_key(const std::string& path, const std::string& key) override;
  const LoaderConfig& get_loader_config() override;
  void prefetch_binaries(const Strings& paths) override;
  void prefetch_contents(const std::vector<ContentsRequest>& requests) override;

 private:
  void infer_library_version(Binary& binary);

  const FileTree* tree_;
  std::multimap<std::string, std::pair<PackageFile, Version>> wheel_files_;  // by file name
};

}  // namespace cuvet
