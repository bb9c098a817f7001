#pragma once

#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

struct DirectoryScan {
  Strings files;
  std::vector<Unchecked> unchecked;
};

enum class DirectoryScanScope : uint8_t {
  all,
  // For a source checkout, which can contain large data sets: skips Python environments and
  // executables with a file name extension.
  project,
};

// Returns the sorted paths under `directory` that may be executables, libraries or GPU code. Skips
// hidden directories and the toolkit's stubs, and does not follow directory symlinks.
DirectoryScan find_binaries(const FileTree& tree, const std::string& directory,
                            DirectoryScanScope scope = DirectoryScanScope::all);

// Adds to `package` the shared libraries of the Python module `parent`/`module`, a directory or a
// file.
void add_module_libraries(const FileTree& tree, const std::string& parent,
                          const std::string& module, Package& package);

}  // namespace cuvet
