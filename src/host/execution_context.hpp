#pragma once

#include "facts/node.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Detects the container runtime, WSL, Jetson and the Slurm job that this process runs in.
ExecutionContext read_execution_context(const FileTree& tree,
                                        const EnvironmentVariables& shell_variables,
                                        const std::string& kernel_release);

}  // namespace cuvet
