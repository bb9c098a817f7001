#pragma once

#include "facts/node.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Sets `node.driver` and `node.kernel_log`. The GPUs and execution context of `node` must already
// be set.
void read_kernel_driver(const FileTree& tree, Node& node);
// Returns up to 40 distinct NVIDIA messages from the /dev/kmsg `records`, since the driver was last
// loaded.
Strings extract_driver_messages(std::string_view records);

}  // namespace cuvet
