#pragma once

#include "facts/node.hpp"
#include "files/file_tree.hpp"
#include "support/child_process.hpp"

namespace cuvet {

// Reads this machine's state from /proc, /sys and /dev, without opening a GPU device or calling the
// driver. Waits at most `timeout` for /proc files that take the driver lock. Forks, so the caller
// must be single-threaded.
Node read_node(const FileTree& tree, const EnvironmentVariables& shell_variables, Seconds timeout);

std::string read_host_name(const FileTree& tree);

}  // namespace cuvet
