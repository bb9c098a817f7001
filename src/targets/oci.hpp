#pragma once

#include "archives/archive_tree.hpp"
#include "facts/environment_variables.hpp"
#include "facts/platform.hpp"

namespace cuvet {

struct ContainerImage {
  std::shared_ptr<RootedTree> tree;
  std::optional<EnvironmentVariables> variables;  // from the image configuration, if there is one
  Strings command;
  std::string selection_note;  // which image was selected, if there were several
};

using BlobOpener = std::function<FileSlice(const std::string& path)>;

// Whether `root` is the root of an OCI image layout or of `docker save` output.
bool is_layered_image(const FileTree& tree, const std::string& root);
// Selects a Linux image under `root`, preferably for `cpu`, and merges its layers. Throws
// ReadError.
ContainerImage open_layered_image(const FileTree& tree, const std::string& root, Cpu cpu,
                                  const BlobOpener& open_blob, const ProgressCallback& progress);
// Returns the variables in the config.json of an unpacked OCI bundle. Throws ReadError.
EnvironmentVariables read_bundle_variables(const FileTree& tree, const std::string& directory);

}  // namespace cuvet
