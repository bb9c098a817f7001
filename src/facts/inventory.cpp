#include "facts/inventory.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_not_recorded_error = "not recorded in the snapshot";

}  // namespace

bool DirectoryListing::contains(const std::string& name) const {
  if (!std::ranges::binary_search(names, name)) return false;
  accessed_names.insert(name);
  return true;
}

Strings DirectoryListing::find_matching_names(const std::string& pattern) const {
  const std::string literal_prefix = pattern.substr(0, pattern.find_first_of("*?["));
  Strings matching_names;
  for (auto name = std::ranges::lower_bound(names, literal_prefix);
       name != names.end() && name->starts_with(literal_prefix); ++name) {
    if (*name == pattern || matches_glob(pattern, *name)) matching_names.push_back(*name);
  }
  accessed_names.insert(matching_names.begin(), matching_names.end());
  return matching_names;
}

const DirectoryListing& FileIndex::get_directory(const std::string& path) {
  static const DirectoryListing k_unrecorded_directory{.error = std::string(k_not_recorded_error)};
  const DirectoryListing* listing = find_map_value(inventory_.directories, path);
  return listing == nullptr ? k_unrecorded_directory : *listing;
}

const Binary* FileIndex::find_binary(const std::string& path) {
  if (const std::string* real_path = find_map_value(inventory_.real_paths, path)) {
    return find_map_value(inventory_.binaries, *real_path);
  }
  const DirectoryListing& parent = get_directory(get_parent_path(path));
  if (parent.error.empty() && !parent.contains(get_file_name(path))) return nullptr;
  const Binary unrecorded_binary{.path = path, .error = std::string(k_not_recorded_error)};
  return &inventory_.binaries.try_emplace(path, unrecorded_binary).first->second;
}

std::string FileIndex::find_text_after_key(const std::string& path, const std::string& key) {
  const std::string* line = find_map_value(inventory_.lines, std::pair(path, key));
  return line == nullptr ? "" : *line;
}

const LoaderConfig& FileIndex::get_loader_config() {
  if (!inventory_.loader) inventory_.loader.emplace();
  return *inventory_.loader;
}

Strings FileIndex::expand_glob(const std::string& pattern) {
  if (!pattern.contains('*')) return {pattern};
  const std::string name_pattern = get_file_name(pattern);
  Strings paths;
  for (const std::string& parent : expand_glob(get_parent_path(pattern))) {
    for (const std::string& name : get_directory(parent).find_matching_names(name_pattern)) {
      paths.push_back(join_path(parent, name));
    }
  }
  return paths;
}

}  // namespace cuvet
