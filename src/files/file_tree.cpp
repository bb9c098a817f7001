#include "files/file_tree.hpp"

namespace cuvet {

std::optional<std::string> FileTree::read_text(const std::string& path) const {
  constexpr size_t k_max_text_size = size_t{32} << 20;
  auto text = read_prefix(path, k_max_text_size + 1);
  if (text && text->size() > k_max_text_size) throw ReadError("text file size exceeds 32 MiB");
  if (text && text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  return text;
}

bool FileTree::has_type(FileType type, const std::string& path) const {
  try {
    const auto status = get_status(path);
    return status && status->type == type;
  } catch (const ReadError&) {
    return false;
  }
}

bool FileTree::exists(const std::string& path) const {
  try {
    return get_status(path).has_value();
  } catch (const ReadError&) {
    return false;
  }
}

std::string FileTree::read_text_or_empty(const std::string& path) const {
  try {
    return read_text(path).value_or("");
  } catch (const ReadError&) {
    return "";
  }
}

Strings FileTree::list_names_or_empty(const std::string& directory) const {
  try {
    Strings names;
    for (DirectoryEntry& entry : list_directory(directory)) names.push_back(std::move(entry.name));
    return names;
  } catch (const ReadError&) {
    return {};
  }
}

}  // namespace cuvet
