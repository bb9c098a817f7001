#pragma once

#include "targets/image.hpp"
#include "targets/package_archives.hpp"

// Opens packages, archives and container images in place, without extracting them.
namespace cuvet {

class ArtifactLoader {
 public:
  ArtifactLoader(const HostContext& host_context, CatalogueView catalogue,
                 ProgressCallback progress)
      : host_context_(host_context),
        catalogue_(std::move(catalogue)),
        progress_(std::move(progress)) {}

  // Returns false if `argument` is not a package, archive or image. Throws UsageError if it cannot
  // be opened.
  bool add_argument(const std::string& argument);
  // Returns the targets of all added arguments. Packages added together satisfy each other's
  // dependencies.
  std::vector<Target> take_targets() &&;

  // Returns the file tree of `argument`, for `inspect`, or null if it is not a package, archive or
  // image. Throws ReadError.
  std::shared_ptr<const FileTree> open_tree(const std::string& argument);

 private:
  struct OpenedArtifact {
    ContainerImage image;  // `image.tree` is null for a package
    std::vector<std::pair<std::string, ArchiveMember>> members;
  };

  std::optional<OpenedArtifact> open_argument(const std::string& argument);
  std::optional<OpenedArtifact> open_directory(const std::string& directory);
  std::optional<OpenedArtifact> open_file(const FileSlice& file);

  HostContext host_context_;
  CatalogueView catalogue_;
  ProgressCallback progress_;
  std::vector<Target> targets_;
  std::vector<PackageArchive> packages_;
};

}  // namespace cuvet
