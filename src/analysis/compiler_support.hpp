#pragma once

#include "knowledge/cuda.hpp"
#include "knowledge/frameworks.hpp"

namespace cuvet {

enum class TargetSupport : uint8_t { supported, not_yet_supported, dropped, unknown };

// The target that the framework passes to the compiler `spec` for `gpu`.
Arch get_requested_target(const ToolSpec& spec, Arch gpu);
// Whether release `version` of the compiler `spec` can compile for `gpu`.
TargetSupport get_target_support(const ToolSpec& spec, const Version& version, Arch gpu);

}  // namespace cuvet
