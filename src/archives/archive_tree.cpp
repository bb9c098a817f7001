#include "archives/archive_tree.hpp"

#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

class MemberFile final : public File {
 public:
  MemberFile(FileStatus status, ReadFunction read_function)
      : status_(std::move(status)), read_function_(std::move(read_function)) {}

  [[nodiscard]] const FileStatus& get_status() const override { return status_; }
  void read(uint64_t offset, std::span<char> buffer) const override {
    if (offset > size() || buffer.size() > size() - offset) {
      throw ReadError(format_string("truncated: {} bytes at offset {} exceed member size {}",
                                    buffer.size(), offset, size()));
    }
    read_function_(offset, buffer);
  }

 private:
  FileStatus status_;
  ReadFunction read_function_;
};

// Returns an absolute path that cannot escape the root: ../x and /x both become /x.
std::string normalize_member_name(const std::string& name) {
  constexpr size_t k_max_name_size = 4096;
  if (name.size() > k_max_name_size) {
    throw ReadError(
        format_string("member name length {} exceeds {} bytes", name.size(), k_max_name_size));
  }
  Strings components;
  for (const std::string_view component : split_tokens(name, "/")) {
    if (component == ".." && !components.empty()) components.pop_back();
    if (component != ".." && component != ".") components.emplace_back(component);
  }
  if (components.size() > k_max_directory_depth) {
    throw ReadError(
        format_string("path depth {} exceeds {}", components.size(), k_max_directory_depth));
  }
  return "/" + join(components, "/");
}

}  // namespace

std::string ArchiveTree::resolve_member_path(const std::string& name) const {
  std::string path = normalize_member_name(name);
  const Node* parent = find_map_value(nodes_, get_parent_path(path));
  if (parent != nullptr && parent->member.type == FileType::directory) return path;
  return join_path(*resolve_path(get_parent_path(path), true), get_file_name(path));
}

void ArchiveTree::remove_descendants(const std::string& directory, int before_layer) {
  const std::string prefix = directory == "/" ? directory : directory + "/";
  for (auto node = nodes_.lower_bound(prefix);
       node != nodes_.end() && node->first.starts_with(prefix);) {
    node = node->second.layer < before_layer ? nodes_.erase(node) : std::next(node);
  }
}

void ArchiveTree::add_member(const std::string& name, ArchiveMember member) {
  const std::string path = resolve_member_path(name);
  if (path == "/") return;
  if (nodes_.size() >= k_max_entry_count) {
    throw ReadError(format_string("archive entry count exceeds {}", k_max_entry_count));
  }
  if (member.is_hard_link) {
    const Node* link_target = find_map_value(nodes_, resolve_member_path(member.link_target));
    member =
        link_target == nullptr ? ArchiveMember{.type = FileType::special} : link_target->member;
  }
  for (std::string directory = get_parent_path(path); directory != "/";
       directory = get_parent_path(directory)) {
    const auto [parent, is_new] = nodes_.try_emplace(directory, Node{{}, current_layer_});
    if (!is_new && parent->second.layer == current_layer_) break;
    parent->second.layer = current_layer_;
  }
  const bool is_directory = member.type == FileType::directory;
  const bool is_new = nodes_.insert_or_assign(path, Node{std::move(member), current_layer_}).second;
  if (!is_new && !is_directory) remove_descendants(path, current_layer_ + 1);
}

MemberCallback ArchiveTree::make_member_callback(const std::string& directory) {
  return [this, directory](const std::string& name, ArchiveMember member) {
    if (member.is_hard_link) {
      member.link_target = directory + normalize_member_name(member.link_target);
    }
    add_member(directory + normalize_member_name(name), std::move(member));
  };
}

void ArchiveTree::add_layer(const FileSlice& tar) {
  constexpr std::string_view k_whiteout_prefix = ".wh.";
  ++current_layer_;
  const auto add_layer_member = [&](const std::string& name, ArchiveMember member) {
    const std::string base_name = get_file_name(trim(name, "/"));
    if (!base_name.starts_with(k_whiteout_prefix)) return add_member(name, std::move(member));
    const std::string directory = get_parent_path(resolve_member_path(name));
    const std::string whiteout_target =
        base_name == ".wh..wh..opq"
            ? directory
            : join_path(directory, base_name.substr(k_whiteout_prefix.size()));
    remove_descendants(whiteout_target, current_layer_);
    const auto node = nodes_.find(whiteout_target);
    if (whiteout_target != directory && node != nodes_.end() &&
        node->second.layer < current_layer_) {
      nodes_.erase(node);
    }
  };
  read_tar(tar, add_layer_member, false);
}

std::optional<RootedTree::PathEntry> ArchiveTree::find_entry(const std::string& path) const {
  const Node* node = find_map_value(nodes_, path);
  if (node == nullptr) return std::nullopt;
  const ArchiveMember& member = node->member;
  const std::string identity =
      member.type == FileType::regular
          ? format_string("{}:{}", static_cast<const void*>(member.store.get()), member.key)
          : "";
  return PathEntry{{member.type, member.size, member.is_executable, identity}, member.link_target};
}

std::vector<DirectoryEntry> ArchiveTree::list_resolved(const std::string& path) const {
  const std::string prefix = path == "/" ? path : path + "/";
  std::vector<DirectoryEntry> entries;
  for (auto node = nodes_.lower_bound(prefix);
       node != nodes_.end() && node->first.starts_with(prefix);) {
    const size_t slash = node->first.find('/', prefix.size());
    if (slash == std::string::npos) {
      entries.push_back({node->first.substr(prefix.size()), node->second.member.type});
    }
    // '0' follows '/' in ASCII, so this skips all descendants of the subdirectory.
    node = slash == std::string::npos ? std::next(node)
                                      : nodes_.lower_bound(node->first.substr(0, slash) + '0');
  }
  return entries;
}

std::unique_ptr<File> ArchiveTree::open_resolved(const std::string& path) const {
  const ArchiveMember& member = nodes_.at(path).member;
  return std::make_unique<MemberFile>(find_entry(path)->status,
                                      member.store->open_member(member.key));
}

FileSlice ArchiveTree::get_slice(const std::string& path) const {
  if (!has_type(FileType::regular, path)) {
    throw ReadError(format_string("incomplete archive: member {} is missing", trim(path, "/")));
  }
  const ArchiveMember& member = nodes_.at(*get_real_path(path)).member;
  if (const auto stored_slice = member.store->find_slice(member.key, member.size)) {
    return *stored_slice;
  }
  FileSlice copy = FileSlice::create_temporary(0);
  copy.append(*read_prefix(path, member.size));
  return copy;
}

}  // namespace cuvet
