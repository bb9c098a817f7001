#pragma once

#include "facts/node.hpp"
#include "files/file_tree.hpp"
#include "support/child_process.hpp"

namespace cuvet {

// Appends to `node.gpus` the GPUs on the PCI bus and in /proc/driver/nvidia/gpus, or a Jetson's
// integrated GPU. Waits at most `timeout` for the driver lock.
void read_gpus(const FileTree& tree, Seconds timeout, Node& node);

}  // namespace cuvet
