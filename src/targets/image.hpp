#pragma once

#include "facts/target.hpp"
#include "knowledge/catalogue.hpp"
#include "targets/oci.hpp"

namespace cuvet {

// The host's files and variables, and which of them an Apptainer container inherits. The pointers
// are non-owning.
struct HostContext {
  const FileTree* host = nullptr;
  const EnvironmentVariables* shell_variables = nullptr;
  bool forwards_variables = true;
  bool binds_home = true;
};

bool is_system_root(const FileTree& tree, const std::string& directory);

// Returns one target per Python environment with CUDA software or, if there is none, one target for
// the image's executables and libraries.
std::vector<Target> read_image_targets(const std::string& name, const ContainerImage& image,
                                       const HostContext& host_context,
                                       const CatalogueView& catalogue);

// Returns a FileIndex that shares ownership of `tree`, for `targets` inside an archive or image.
std::shared_ptr<FileIndex> make_file_index(std::shared_ptr<const FileTree> tree,
                                           std::span<const Target> targets);

}  // namespace cuvet
