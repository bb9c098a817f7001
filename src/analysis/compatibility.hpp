#pragma once

#include <string>
#include <vector>

#include "analysis/code_unit.hpp"
#include "facts/environment_variables.hpp"
#include "knowledge/cuda.hpp"

namespace cuvet {

// The image kinds that CUDA_FORCE_PTX_JIT, CUDA_DISABLE_PTX_JIT and their aliases disable.
struct ImagePolicy {
  std::string cubins_disabled_by;  // the variable's name; empty if cubins are enabled
  std::string ptx_disabled_by;

  static ImagePolicy from_variables(const EnvironmentVariables& variables);
};

enum class SupportLevel : uint8_t {
  no_code,  // no GPU code to evaluate
  native,
  jit,           // through the driver's PTX compiler
  predates_gpu,  // an NVIDIA library that is older than the GPU
  unsupported,
};

// Returns "native", "jit" or, for any other level, "none".
std::string_view to_string(SupportLevel support_level);

// How well one `CodeUnit` supports one GPU.
struct CodeCompatibility {
  SupportLevel support = SupportLevel::no_code;
  uint64_t module_count = 0;
  uint64_t native_module_count = 0;
  uint64_t jit_module_count = 0;
  uint64_t no_ptx_module_count = 0;
  uint64_t unsupported_module_count = 0;  // excludes modules intended only for other GPUs
  uint64_t ptx_bytes = 0;                 // that the driver has to compile
  int max_ptx_isa = 0;                    // the newest ISA version of that PTX
  bool uses_zstd = false;        // at least half of the selected images are zstd-compressed
  Version min_toolkit_version;   // the oldest CUDA release that can have built the selected images
  std::string documented_limit;  // set if documentation, not the code, determined `support`
};

CodeCompatibility compute_compatibility(const CodeUnit& unit, Arch gpu,
                                        const ImagePolicy& policy = {});

// Returns the image in `group` that the driver would load on `gpu`, or null if there is none.
const ImageStatistics* select_image(const ModuleGroup& group, Arch gpu,
                                    const ImagePolicy& policy = {});

}  // namespace cuvet
