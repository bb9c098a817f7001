#pragma once

#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Sets the version and requirements of `package` from the headers of `text`, a METADATA or PKG-INFO
// file.
void parse_python_metadata(std::string_view text, Package& package);

// Returns the packages in `site_directory`, from the .dist-info and .egg-info items in `entries`.
// `skips_conda_packages` omits those installed by conda, whose records in conda-meta are
// authoritative.
std::vector<Package> read_python_packages(const FileTree& tree, const std::string& site_directory,
                                          const std::vector<DirectoryEntry>& entries,
                                          bool skips_conda_packages);

}  // namespace cuvet
