#include "files/host_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <system_error>

#include "support/path.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

bool is_not_found_errno() {
  return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
}

[[noreturn]] void throw_errno() {
  if (errno == EACCES) throw PermissionError("permission denied");
  if (errno == ELOOP) throw ReadError("symbolic link loop");
  throw ReadError(to_lowercase(std::generic_category().message(errno)));
}

FileType to_file_type(mode_t mode) {
  if (S_ISREG(mode)) return FileType::regular;
  if (S_ISDIR(mode)) return FileType::directory;
  return S_ISLNK(mode) ? FileType::symlink : FileType::special;
}

FileStatus to_file_status(const struct stat& info) {
  return {.type = to_file_type(info.st_mode),
          .size = static_cast<uint64_t>(info.st_size),
          .is_executable = (info.st_mode & 0111) != 0,
          .identity = std::to_string(info.st_dev) + ":" + std::to_string(info.st_ino)};
}

class HostFile final : public File {
 public:
  // `status` is checked before open(), because opening a device or a FIFO can have side effects.
  HostFile(const std::string& path, FileStatus status) : status_(std::move(status)) {
    if (status_.type == FileType::directory) throw ReadError("a directory, not a file");
    if (status_.type != FileType::regular) throw ReadError("not a regular file");
    descriptor_ = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor_ < 0) throw_errno();
  }
  HostFile(const HostFile&) = delete;
  HostFile& operator=(const HostFile&) = delete;
  ~HostFile() override { close(descriptor_); }

  [[nodiscard]] const FileStatus& get_status() const override { return status_; }

  void read(uint64_t offset, std::span<char> buffer) const override {
    if (read_some(offset, buffer) < buffer.size()) throw ReadError("file shrank while being read");
  }

  void disable_readahead() const { posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM); }

  [[nodiscard]] size_t read_some(uint64_t offset, std::span<char> buffer) const {
    size_t bytes_read = 0;
    while (bytes_read < buffer.size()) {
      const ssize_t count = pread(descriptor_, &buffer[bytes_read], buffer.size() - bytes_read,
                                  static_cast<off_t>(offset + bytes_read));
      if (count == 0) break;
      if (count > 0) bytes_read += static_cast<size_t>(count);
      if (count < 0 && errno != EINTR) throw_errno();
    }
    return bytes_read;
  }

 private:
  FileStatus status_;
  int descriptor_ = -1;
};

}  // namespace

std::unique_ptr<File> HostTree::open_file(const std::string& path) const {
  const auto status = get_status(path);
  if (!status) throw ReadError("no such file");
  auto file = std::make_unique<HostFile>(path, *status);
  file->disable_readahead();
  return file;
}

std::optional<FileStatus> HostTree::get_status(const std::string& path) const {
  struct stat info{};
  if (stat(path.c_str(), &info) == 0) return to_file_status(info);
  if (is_not_found_errno()) return std::nullopt;
  throw_errno();
}

std::optional<std::string> HostTree::get_real_path(const std::string& path) const {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) != nullptr) return resolved.data();
  if (is_not_found_errno()) return std::nullopt;
  throw_errno();
}

std::vector<DirectoryEntry> HostTree::list_directory(const std::string& path) const {
  const auto close_directory = [](DIR* directory) { closedir(directory); };
  const std::unique_ptr<DIR, decltype(close_directory)> directory(opendir(path.c_str()));
  if (!directory && is_not_found_errno()) return {};
  if (!directory) throw_errno();

  std::vector<DirectoryEntry> entries;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(directory.get());
    if (entry == nullptr) break;
    std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    struct stat info{};
    info.st_mode = DTTOIF(entry->d_type);
    if (entry->d_type == DT_UNKNOWN) lstat(join_path(path, name).c_str(), &info);
    entries.push_back({std::move(name), to_file_type(info.st_mode)});
  }
  if (errno != 0) throw_errno();
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  return entries;
}

std::optional<std::string> HostTree::read_prefix(const std::string& path, size_t max_size) const {
  const auto status = get_status(path);
  if (!status) return std::nullopt;
  const HostFile file(path, *status);
  constexpr uint64_t k_min_buffer_size = 16384;
  std::string text;
  // Request one byte more than the expected size: a short read then indicates end of file.
  for (uint64_t capacity = std::max(file.size() + 1, k_min_buffer_size);; capacity *= 4) {
    const size_t bytes_read = text.size();
    const size_t requested_size = std::min<uint64_t>(max_size, capacity);
    text.resize(requested_size);
    text.resize(bytes_read + file.read_some(bytes_read, std::span(text).subspan(bytes_read)));
    if (text.size() < requested_size || requested_size == max_size) return text;
  }
}

}  // namespace cuvet
