#pragma once

#include "archives/slice.hpp"
#include "facts/environment_variables.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Whether `argument` has a transport prefix, as in docker://NAME, docker-daemon:NAME or
// containers-storage:NAME.
bool is_image_reference(std::string_view argument);

// Returns the image `reference` as a temporary file in `docker save` format, using the user's
// skopeo, podman or docker. Throws UsageError.
FileSlice pull_image(const FileTree& host, const EnvironmentVariables& shell_variables,
                     const std::string& reference);

}  // namespace cuvet
