#pragma once

#include "facts/inventory.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Reads /etc/ld.so.cache and /etc/ld.so.preload. Like the loader, ignores read errors.
LoaderConfig read_loader_setup(const FileTree& tree);

}  // namespace cuvet
