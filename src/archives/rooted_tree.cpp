#include "archives/rooted_tree.hpp"

#include <filesystem>
#include <ranges>

#include "support/path.hpp"

namespace cuvet {

void RootedTree::bind_mount(const FileTree& source_tree, const std::string& directory) {
  mounted_tree_ = &source_tree;
  mount_point_ = directory;
}

bool RootedTree::is_in_mount(const std::string& path) const {
  return mounted_tree_ != nullptr && (path == mount_point_ || is_inside(path, mount_point_));
}

std::optional<std::string> RootedTree::resolve_path(const std::string& path,
                                                    bool allow_missing) const {
  constexpr int k_max_link_depth = 40;
  Strings pending_components;
  const auto push_components = [&](std::string_view text) {
    const auto components = split_tokens(text, "/");
    for (const std::string_view component : std::views::reverse(components)) {
      pending_components.emplace_back(component);
    }
  };
  push_components(path);
  std::string resolved = "/";
  for (int link_count = 0; !pending_components.empty();) {
    const std::string component = std::move(pending_components.back());
    pending_components.pop_back();
    if (component == "..") resolved = get_parent_path(resolved);
    if (component == "." || component == "..") continue;
    std::string next = join_path(resolved, component);
    const bool overlaps_mount =
        mounted_tree_ != nullptr && (is_in_mount(next) || is_inside(mount_point_, next));
    const auto entry = overlaps_mount ? std::nullopt : find_entry(next);
    if (!entry && !allow_missing && !overlaps_mount) return std::nullopt;
    if (!entry || entry->status.type != FileType::symlink) {
      resolved = std::move(next);
      continue;
    }
    if (++link_count > k_max_link_depth) throw ReadError("symbolic link loop");
    if (entry->link_target.starts_with('/')) resolved = "/";
    push_components(entry->link_target);
  }
  return resolved;
}

std::optional<std::string> RootedTree::get_real_path(const std::string& path) const {
  return get_status(path) ? resolve_path(path, false) : std::nullopt;
}

std::optional<FileStatus> RootedTree::get_status(const std::string& path) const {
  const auto resolved = resolve_path(path, false);
  if (!resolved) return std::nullopt;
  if (is_in_mount(*resolved)) return mounted_tree_->get_status(*resolved);
  const auto entry = find_entry(*resolved);
  return entry ? entry->status : FileStatus{.type = FileType::directory};
}

std::vector<DirectoryEntry> RootedTree::list_directory(const std::string& path) const {
  const auto resolved = resolve_path(path, false);
  if (!resolved) return {};
  return is_in_mount(*resolved) ? mounted_tree_->list_directory(*resolved)
                                : list_resolved(*resolved);
}

std::unique_ptr<File> RootedTree::open_file(const std::string& path) const {
  const auto status = get_status(path);
  if (!status) throw ReadError("no such file");
  if (status->type != FileType::regular) throw ReadError("not a regular file");
  const std::string resolved = *resolve_path(path, false);
  return is_in_mount(resolved) ? mounted_tree_->open_file(resolved) : open_resolved(resolved);
}

std::optional<std::string> RootedTree::read_prefix(const std::string& path, size_t max_size) const {
  if (!get_status(path)) return std::nullopt;
  const auto file = open_file(path);
  std::string bytes(std::min<uint64_t>(max_size, file->size()), '\0');
  if (!bytes.empty()) file->read(0, bytes);
  return bytes;
}

std::optional<RootedTree::PathEntry> ChrootTree::find_entry(const std::string& path) const {
  std::error_code ignored_error;
  const std::string link_target =
      path == "/" ? ""
                  : std::filesystem::read_symlink(root_directory_ + path, ignored_error).string();
  if (!link_target.empty()) return PathEntry{{.type = FileType::symlink}, link_target};
  const auto status = host_->get_status(root_directory_ + path);
  return status ? std::optional(PathEntry{*status}) : std::nullopt;
}

}  // namespace cuvet
