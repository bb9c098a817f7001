#pragma once

#include <map>

#include "files/file_tree.hpp"
#include "support/path.hpp"

namespace cuvet {

// A tree of text files, without links.
class MemoryTree final : public FileTree {
 public:
  MemoryTree(std::initializer_list<std::pair<const std::string, std::string>> files)
      : files_(files) {}

  void add(const std::string& path, const std::string& text) { files_[path] = text; }

  [[nodiscard]] std::unique_ptr<File> open_file(const std::string& /*path*/) const override {
    throw ReadError("this tree holds only text");
  }

  [[nodiscard]] std::optional<FileStatus> get_status(const std::string& path) const override {
    if (files_.contains(path)) return FileStatus{.size = files_.at(path).size()};
    if (!list_directory(path).empty()) return FileStatus{.type = FileType::directory};
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> get_real_path(const std::string& path) const override {
    return get_status(path) ? std::optional(path) : std::nullopt;
  }

  [[nodiscard]] std::vector<DirectoryEntry> list_directory(const std::string& path) const override {
    std::vector<DirectoryEntry> entries;
    for (const auto& [file, text] : files_) {
      if (!is_inside(file, path)) continue;
      const std::string rest = file.substr(path.size() + 1);
      const std::string name = rest.substr(0, rest.find('/'));
      if (!entries.empty() && entries.back().name == name) continue;
      entries.push_back({name, name == rest ? FileType::regular : FileType::directory});
    }
    return entries;
  }

  [[nodiscard]] std::optional<std::string> read_prefix(const std::string& path,
                                                       size_t limit) const override {
    return files_.contains(path) ? std::optional(files_.at(path).substr(0, limit)) : std::nullopt;
  }

 private:
  std::map<std::string, std::string> files_;
};

}  // namespace cuvet
