#include "analysis/compiler_support.hpp"

namespace cuvet {

Arch get_requested_target(const ToolSpec& spec, Arch gpu) {
  const Arch specific{gpu.number, Arch::Suffix::specific};
  return spec.uses_specific_targets && find_first_release_supporting(specific) != nullptr ? specific
                                                                                          : gpu;
}

TargetSupport get_target_support(const ToolSpec& spec, const Version& version, Arch gpu) {
  const Arch target = get_requested_target(spec, gpu);
  const std::vector<Arch>& targets = get_cuda_release(version).targets;
  const GpuGeneration* generation = find_generation(gpu);
  if (contains(targets, target) ||
      (generation != nullptr &&
       contains(targets, Arch{generation->former_arch.number, target.suffix}))) {
    return TargetSupport::supported;
  }
  const CudaRelease* first_release = find_first_release_supporting(target);
  if (first_release != nullptr) {
    return version < first_release->version ? TargetSupport::not_yet_supported
                                            : TargetSupport::dropped;
  }
  return is_newer_than_table(version) ? TargetSupport::unknown : TargetSupport::not_yet_supported;
}

}  // namespace cuvet
