#include "live/descriptors.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "files/host_tree.hpp"

namespace cuvet {
namespace {

using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> find_file_id(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

}  // namespace

bool reserve_standard_descriptors() {
  const bool has_standard_error = fcntl(STDERR_FILENO, F_GETFD) >= 0;
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() returns the lowest free number.
    if (fcntl(descriptor, F_GETFD) < 0) (void)open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  return has_standard_error;
}

bool are_output_streams_merged() {
  return fcntl(STDOUT_FILENO, F_GETFD) == 0 &&
         find_file_id(STDOUT_FILENO) == find_file_id(STDERR_FILENO);
}

void close_inherited_descriptors(std::vector<int> retained_descriptors) {
  retained_descriptors.push_back(STDERR_FILENO);
  const HostTree tree;
  std::vector<int> descriptors{STDIN_FILENO, STDOUT_FILENO};
  std::vector<std::optional<FileId>> locked_files;
  for (const std::string& name : tree.list_names_or_empty("/proc/self/fd")) {
    const int descriptor = static_cast<int>(parse_integer(name));
    if (contains(retained_descriptors, descriptor)) continue;
    if (descriptor > STDERR_FILENO) descriptors.push_back(descriptor);
    if (tree.read_text_or_empty("/proc/self/fdinfo/" + name).contains(" POSIX ")) {
      locked_files.push_back(find_file_id(descriptor));
    }
  }
  for (const int descriptor : descriptors) {
    if (!contains(locked_files, find_file_id(descriptor))) close(descriptor);
  }
  reserve_standard_descriptors();
}

}  // namespace cuvet
