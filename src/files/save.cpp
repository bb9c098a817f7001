#include "files/save.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "support/child_process.hpp"
#include "support/errors.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

bool is_descriptor_link(const fs::path& path) {
  std::error_code ignored;
  const fs::path directory = fs::canonical(path.parent_path(), ignored);
  return !directory.empty() && (directory == fs::canonical("/proc/self/fd", ignored) ||
                                directory == fs::canonical("/proc/thread-self/fd", ignored));
}

// Stops at a link in /proc/self/fd, whose target is a description and not a path.
fs::path follow_symlinks(fs::path path) {
  constexpr int k_max_link_depth = 40;
  std::error_code ignored;
  for (int count = 0;
       count < k_max_link_depth && fs::is_symlink(path, ignored) && !is_descriptor_link(path);
       ++count) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

// Each function below returns an errno value, or 0.
int write_and_close(int descriptor, std::string_view text) {
  if (descriptor < 0) return errno;
  const int error = write_all(descriptor, text) ? 0 : errno;
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

int replace_file(const fs::path& path, const fs::file_status& status, std::string_view text) {
  // Renaming needs no permission on the file, and root passes access() whatever the mode.
  constexpr auto k_write_permissions =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if (fs::exists(status) && ((status.permissions() & k_write_permissions) == fs::perms::none ||
                             access(path.c_str(), W_OK) != 0)) {
    return EACCES;
  }
  const std::string temporary_path = format_string("{}.{}.part", path.string(), getpid());
  const int descriptor =
      open(temporary_path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
  if (descriptor < 0) return errno;
  if (fs::exists(status)) fchmod(descriptor, static_cast<mode_t>(status.permissions()));
  int error = write_and_close(descriptor, text);
  if (error == 0 && rename(temporary_path.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(temporary_path.c_str());
  return error;
}

int write_file(const std::string& path, std::string_view text) {
  if (const auto descriptor = find_descriptor(path)) {
    return write_all(*descriptor, text) ? 0 : errno;
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_block_file(status)) return EPERM;
  return fs::exists(status) && !fs::is_regular_file(status)
             ? write_and_close(open(path.c_str(), O_WRONLY | O_CLOEXEC), text)
             : replace_file(follow_symlinks(path), status, text);
}

}  // namespace

std::optional<int> find_descriptor(const std::string& path) {
  const fs::path link = follow_symlinks(path);
  const std::string name = link.filename();
  if (!is_descriptor_link(link) || name.empty() || !std::ranges::all_of(name, is_digit)) {
    return std::nullopt;
  }
  return static_cast<int>(parse_integer(name));
}

void save_file(const std::string& path, std::string_view text) {
  if (const int error = write_file(path, text); error != 0) {
    throw UsageError(format_string("cannot write '{}': {}", path,
                                   to_lowercase(std::generic_category().message(error))));
  }
}

}  // namespace cuvet
