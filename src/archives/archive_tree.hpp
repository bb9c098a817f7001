#pragma once

#include "archives/rooted_tree.hpp"

namespace cuvet {

// An in-memory index of the members of one or more overlaid archives. Member names are never used
// as paths on disk.
class ArchiveTree final : public RootedTree {
 public:
  void add_member(const std::string& name, ArchiveMember member);
  // Returns a callback that adds members below `directory`. It refers to this tree.
  [[nodiscard]] MemberCallback make_member_callback(const std::string& directory);
  // Adds an OCI image layer. Its whiteouts remove only entries of earlier layers.
  void add_layer(const FileSlice& tar);

  // Returns the contents of the file at `path`, for reading as a nested archive. Throws ReadError.
  [[nodiscard]] FileSlice get_slice(const std::string& path) const;

 protected:
  [[nodiscard]] std::optional<PathEntry> find_entry(const std::string& path) const override;
  [[nodiscard]] std::vector<DirectoryEntry> list_resolved(const std::string& path) const override;
  [[nodiscard]] std::unique_ptr<File> open_resolved(const std::string& path) const override;

 private:
  struct Node {
    ArchiveMember member;
    int layer = 0;
  };

  [[nodiscard]] std::string resolve_member_path(const std::string& name) const;
  void remove_descendants(const std::string& directory, int before_layer);

  std::map<std::string, Node> nodes_;
  int current_layer_ = 0;
};

}  // namespace cuvet
