#pragma once

#include <string>

#include "loader/search.hpp"

namespace cuvet {

// Equal for the paths of builds of one module for different GPUs or releases, such as
// kernels_sm80.so and kernels_sm90a.so, or cuda_v12/libx.so.12 and cuda_v13/libx.so.13. Any other
// number is part of the module's name: conv2d.so and conv3d.so have different keys.
std::string make_variant_key(const std::string& path);

// Variant keys for `files`, in order. Files whose paths differ only in digits also get one key if
// they link different versions of the same libraries, as core4.so and core5.so do for FFmpeg 4
// and 5.
Strings make_variant_keys(const std::vector<FileCandidate>& files);

// Whether `path` names a GPU architecture or a CUDA release explicitly, as sm_80 and cu12 do.
bool has_variant_tag(const std::string& path);

}  // namespace cuvet
