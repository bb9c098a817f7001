#pragma once

#include "facts/binary.hpp"
#include "files/file_tree.hpp"

// A file is read in two phases, because most files that the loader opens have no GPU code and need
// only the cheap first one. Neither throws for a corrupt file: both set `Binary::error`.
namespace cuvet {

// Reads the format, the CPU and the dynamic linking information. `path` must have its symbolic
// links resolved.
Binary read_binary_headers(const FileTree& tree, const std::string& path);

// Sets `binary.contents`: the GPU code and the version of the static CUDA runtime.
void read_binary_contents(const FileTree& tree, Binary& binary, BinaryScanScope search);

bool has_compiler_name(const std::string& path);
// Sets `binary.version` for ptxas, nvcc, nvlink, NVVM, NVRTC and nvJitLink.
void read_compiler_version(const FileTree& tree, Binary& binary);

// Sets `binary.error` and `binary.is_permission_denied`.
void record_read_error(Binary& binary, const ReadError& error);

}  // namespace cuvet
