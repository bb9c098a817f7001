#pragma once

#include <map>

#include "facts/binary.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// Maps a kernel's mangled name to its code size in bytes per image type.
using KernelCodeSizes = std::map<std::string, std::map<CodeImage, uint64_t>>;

// Lists the kernels in the modules that `binary` registers, or in `binary` itself if it is a
// fatbin, cubin or PTX file. Throws ReadError.
KernelCodeSizes read_kernels(const FileTree& tree, const Binary& binary);

std::string demangle_name(const std::string& name);

}  // namespace cuvet
