#pragma once

#include "facts/node.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Reads the metadata of `path` without opening it: open() initializes the GPU and can hang.
DeviceFile read_device_file(const FileTree& tree, const std::string& path);

// Returns why this user cannot run `path` as setuid root, or an empty string if they can.
std::string find_setuid_problem(const std::string& path);

}  // namespace cuvet
