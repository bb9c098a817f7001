#include "host/device_files.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
// These macros would rename `Version::major` in the rest of a unity build.
#undef major
#undef minor
#include <unistd.h>

namespace cuvet {
namespace {

// Reads /etc/group directly: a static executable cannot use NSS, and devices belong to local
// groups.
std::string get_group_name(const FileTree& tree, gid_t group_id) {
  std::string group_id_text = std::to_string(group_id);
  const std::string group_file = tree.read_text_or_empty("/etc/group");
  for (const std::string_view line : split(group_file, "\n")) {
    const auto fields = split(line, ":");
    if (fields.size() > 2 && fields[2] == group_id_text) return std::string(fields[0]);
  }
  return group_id_text;
}

}  // namespace

DeviceFile read_device_file(const FileTree& tree, const std::string& path) {
  DeviceFile file{.path = path};
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return file;
  // Jetson's /dev/nvmap can be read-only. access() also checks the device cgroup.
  const int required_access = path == "/dev/nvmap" ? R_OK : R_OK | W_OK;
  file.access = access(path.c_str(), required_access) == 0 ? DeviceAccess::accessible
                : errno == EPERM                           ? DeviceAccess::cgroup_denied
                                                           : DeviceAccess::permission_denied;
  file.major = S_ISCHR(status.st_mode) ? static_cast<int>(gnu_dev_major(status.st_rdev)) : 0;
  file.mode = static_cast<int>(status.st_mode & ALLPERMS);
  if (file.access == DeviceAccess::permission_denied) {
    file.group = get_group_name(tree, status.st_gid);
  }
  return file;
}

std::string find_setuid_problem(const std::string& path) {
  struct stat status{};
  struct statvfs mount{};
  if (stat(path.c_str(), &status) != 0) return "is not installed";
  if ((status.st_mode & S_ISUID) == 0 || access(path.c_str(), X_OK) != 0) return "is not setuid";
  const bool is_nosuid_mount =
      statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0;
  return is_nosuid_mount ? "is on a file system mounted nosuid" : "";
}

}  // namespace cuvet
