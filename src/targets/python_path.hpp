#pragma once

#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Appends `directory` to `environment.search_path` and reads its packages. If `is_site_directory`,
// also processes its .pth files like Python's `site` module, without running their code.
void add_to_search_path(const FileTree& tree, const std::string& directory, bool is_site_directory,
                        PythonEnvironment& environment, std::vector<Unchecked>& unchecked);

}  // namespace cuvet
