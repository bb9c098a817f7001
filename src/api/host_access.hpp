#pragma once

#include "facts/environment_variables.hpp"
#include "files/file_tree.hpp"
#include "targets/artifacts.hpp"

namespace cuvet {

// Everything that `Checker` reads of the host.
struct HostAccess {
  std::shared_ptr<const FileTree> tree;
  EnvironmentVariables variables;
  // Called from several threads while an archive is unpacked.
  ProgressCallback on_unpack_progress = [](uint64_t /*done_bytes*/, uint64_t /*total_bytes*/) {};
};

}  // namespace cuvet
