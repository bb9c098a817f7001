#pragma once

#include "archives/archive_tree.hpp"
#include "facts/target.hpp"
#include "knowledge/catalogue.hpp"

namespace cuvet {

// A wheel, a conda package, or an archive of binaries.
struct PackageArchive {
  std::string name;
  std::vector<std::pair<std::string, ArchiveMember>> members;
};

// Returns the target for `package` and, if it pins catalogue packages that are not in
// `all_packages`, a recipe target for those. Throws ReadError.
std::vector<Target> read_package_targets(const PackageArchive& package,
                                         std::span<const PackageArchive> all_packages,
                                         const CatalogueView& catalogue);

}  // namespace cuvet
