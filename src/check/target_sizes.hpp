#pragma once

#include "engine/evaluate.hpp"

namespace cuvet {

struct TargetSize {
  std::string target;  // sm_80, compute_90
  uint64_t bytes = 0;  // as stored
  bool is_used = false;
};

// Returns the GPU code size per target in the checked package or file, excluding its dependencies.
// `is_used` marks targets that any of `gpus` would load, and the newest PTX, which future GPUs
// need.
std::vector<TargetSize> compute_target_sizes(const Software& software,
                                             std::span<const Gpu> gpus = {});

}  // namespace cuvet
