#pragma once

#include <map>

#include "archives/rooted_tree.hpp"
#include "facts/environment_variables.hpp"

namespace cuvet::fuzz {

// Environment variables and a file tree as one fuzz input, in a format that tolerates mutation:
//
//   NAME=value
//   @@@ /a/file
//   the file's bytes, up to the newline before the next marker
//   @@@ /a/link -> file
class FileBundle final : public RootedTree {
 public:
  static constexpr std::string_view k_entry_marker = "\n@@@ ";

  struct Entry {
    FileType type = FileType::directory;
    std::string bytes;  // the contents, or the target of a symlink
  };

  explicit FileBundle(std::string_view input);
  FileBundle(const std::string& path, std::string_view bytes);

  EnvironmentVariables shell_variables;
  std::string first_path = "/";
  std::map<std::string, Entry> entries_by_path{{"/", {}}};

 protected:
  [[nodiscard]] std::optional<PathEntry> find_entry(const std::string& path) const override;
  [[nodiscard]] std::vector<DirectoryEntry> list_resolved(const std::string& path) const override;
  [[nodiscard]] std::unique_ptr<File> open_resolved(const std::string& path) const override;

 private:
  void add_entry(std::string_view name, FileType type, std::string_view bytes);
};

// Packs `bundle` with valid header checksums, which a mutated archive would not have.
std::string make_tar(const FileBundle& bundle);

}  // namespace cuvet::fuzz
