#pragma once

#include "facts/machine.hpp"
#include "resolve/software.hpp"

// The requirements that NVIDIA's container runtime enforces for a built image or a Dockerfile.
namespace cuvet {

struct ImageRequirements {
  Version cuda;
  Strings conditions;  // the values of NVIDIA_REQUIRE_*; empty where only `cuda` is known
  Version compat_driver;
  std::vector<Evidence> origins;  // one for each condition, or the FROM line

  // Whether the runtime's legacy hook would start the image with `gpu` and `driver`.
  [[nodiscard]] bool is_met_by(const Gpu& gpu, const Version& driver) const;
};

// The note for a finding about a variable that only the legacy hook reads.
inline constexpr const char* k_legacy_hook_remark =
    "enroot and NVIDIA's legacy hook (`docker run --gpus` before Docker 29.2) enforce this; CDI "
    "(Podman, and NVIDIA's runtime from toolkit 1.18) and Apptainer do not";

// Returns nullopt if `software` is not an image, has no requirements, or sets
// NVIDIA_DISABLE_REQUIRE.
std::optional<ImageRequirements> find_image_requirements(const Software& software);

}  // namespace cuvet
