#pragma once

#include <optional>
#include <string>

namespace cuvet {

// The open file descriptor of this process that `path` names, as /dev/stdout and /dev/fd/3 do.
std::optional<int> find_descriptor(const std::string& path);

// Replaces a regular file atomically, following symbolic links, or writes to a descriptor, pipe or
// character device. Throws UsageError on failure, and for a read-only file or a block device.
void save_file(const std::string& path, std::string_view text);

}  // namespace cuvet
