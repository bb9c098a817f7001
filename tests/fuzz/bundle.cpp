#include "fuzz/bundle.hpp"

#include "support/errors.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet::fuzz {
namespace {

class BundleFile final : public File {
 public:
  BundleFile(FileStatus status, std::string_view bytes)
      : status_(std::move(status)), bytes_(bytes) {}

  [[nodiscard]] const FileStatus& get_status() const override { return status_; }

  void read(uint64_t offset, std::span<char> buffer) const override {
    if (offset > bytes_.size() || buffer.size() > bytes_.size() - offset) {
      throw ReadError(format_string("read of {} bytes at offset {} exceeds file size {}",
                                    buffer.size(), offset, bytes_.size()));
    }
    bytes_.copy(buffer.data(), buffer.size(), offset);
  }

 private:
  FileStatus status_;
  std::string_view bytes_;
};

// Removes the text up to and including `separator` from `text`, and returns it without the
// separator.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view token = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), token.size() + separator.size()));
  return token;
}

}  // namespace

FileBundle::FileBundle(std::string_view input) {
  for (const std::string_view line : split(take_until(input, k_entry_marker), "\n")) {
    shell_variables.add_assignment(line.substr(0, line.find('\0')));
  }
  while (!input.empty()) {
    std::string_view bytes = take_until(input, k_entry_marker);
    std::string_view link_target = take_until(bytes, "\n");
    const std::string_view name = take_until(link_target, " -> ");
    add_entry(name, link_target.empty() ? FileType::regular : FileType::symlink,
              link_target.empty() ? bytes : link_target);
  }
}

FileBundle::FileBundle(const std::string& path, std::string_view bytes) {
  add_entry(path, FileType::regular, bytes);
}

// Ignores entries that a real file system could not contain.
void FileBundle::add_entry(std::string_view name, FileType type, std::string_view bytes) {
  constexpr size_t k_max_path_size = 255;
  std::string path = "/";
  for (const std::string_view component : split_tokens(name.substr(0, name.find('\0')), "/")) {
    if (component == "." || component == ".." || name.size() > k_max_path_size) return;
    if (entries_by_path[path].type != FileType::directory) return;
    path = join_path(path, component);
  }
  if (entries_by_path.try_emplace(path, Entry{type, std::string(bytes)}).second &&
      first_path == "/") {
    first_path = path;
  }
}

std::optional<FileBundle::PathEntry> FileBundle::find_entry(const std::string& path) const {
  const Entry* entry = find_map_value(entries_by_path, path);
  if (entry == nullptr) return std::nullopt;
  return PathEntry{{entry->type, entry->bytes.size(), true, path},
                   entry->type == FileType::symlink ? entry->bytes : ""};
}

std::vector<DirectoryEntry> FileBundle::list_resolved(const std::string& path) const {
  std::vector<DirectoryEntry> entries;
  for (auto entry = entries_by_path.upper_bound(path);
       entry != entries_by_path.end() && entry->first.starts_with(path); ++entry) {
    if (get_parent_path(entry->first) == path) {
      entries.push_back({get_file_name(entry->first), entry->second.type});
    }
  }
  return entries;
}

std::unique_ptr<File> FileBundle::open_resolved(const std::string& path) const {
  return std::make_unique<BundleFile>(find_entry(path)->status, entries_by_path.at(path).bytes);
}

// The layout is POSIX's ustar.
std::string make_tar(const FileBundle& bundle) {
  constexpr size_t k_record_size = 512;
  constexpr size_t k_max_field_size = 99;
  std::string tar;
  for (const auto& [path, entry] : bundle.entries_by_path) {
    if (entry.type == FileType::directory) continue;
    const bool is_link = entry.type == FileType::symlink;
    std::string header(k_record_size, '\0');
    const auto write_field = [&](size_t offset, std::string_view text) {
      text.copy(&header[offset], k_max_field_size);
    };
    write_field(0, path.substr(1));
    write_field(100, "0000755");
    write_field(124, format_string("{:011o}", is_link ? 0 : entry.bytes.size()));
    write_field(148, "        ");
    write_field(156, is_link ? "2" + entry.bytes : "0");
    write_field(257, "ustar");
    write_field(263, "00");
    unsigned checksum = 0;
    for (const char byte : header) checksum += static_cast<unsigned char>(byte);
    write_field(148, format_string("{:07o}", checksum));
    tar += header;
    if (!is_link) tar += entry.bytes;
    tar.resize((tar.size() + k_record_size - 1) / k_record_size * k_record_size);
  }
  return tar.append(2 * k_record_size, '\0');
}

}  // namespace cuvet::fuzz
