#include "analysis/compatibility.hpp"

#include <set>

#include "support/format.hpp"

namespace cuvet {
namespace {

// A binary counts as unsupported only if fewer than 1 in this many modules run on the GPU, because
// many may target newer GPUs. ONNX Runtime 1.32 supports a T4 with 36% of its modules.
constexpr uint64_t k_max_modules_per_supported = 10;

bool has_only_targets(const ModuleGroup& group, const std::set<int>& targets) {
  return std::ranges::all_of(group.images, [&](const ImageStatistics& statistics) {
    return targets.contains(statistics.image.arch.number);
  });
}

// Whether `group` has a generic target no newer than `gpu`, as opposed to only newer or suffixed
// targets.
bool targets_older_gpu(const ModuleGroup& group, Arch gpu) {
  return std::ranges::any_of(group.images, [&](const ImageStatistics& statistics) {
    return statistics.image.arch.suffix == Arch::Suffix::none &&
           statistics.image.arch.number <= gpu.number;
  });
}

struct ModuleStatistics {
  CodeCompatibility compatibility;
  uint64_t outdated_module_count = 0;
  uint64_t zstd_module_count = 0;
  uint64_t registered_native_count = 0;
  uint64_t registered_jit_count = 0;
  bool are_all_single_target = true;
  std::set<int> targets;
  std::set<int> cubin_targets;
};

ModuleStatistics compute_module_statistics(const CodeUnit& unit, Arch gpu,
                                           const ImagePolicy& policy) {
  ModuleStatistics module_statistics;
  CodeCompatibility& compatibility = module_statistics.compatibility;
  std::set<int> supported_module_targets;
  std::vector<const ModuleGroup*> outdated_groups;
  for (const ModuleGroup& group : unit.modules) {
    const ImageStatistics* selected = select_image(group, gpu, policy);
    module_statistics.are_all_single_target =
        module_statistics.are_all_single_target && has_single_target(group);
    bool has_ptx = false;
    for (const ImageStatistics& statistics : group.images) {
      module_statistics.targets.insert(statistics.image.arch.number);
      if (selected != nullptr) supported_module_targets.insert(statistics.image.arch.number);
      has_ptx = has_ptx || statistics.image.kind == ImageKind::ptx;
      if (statistics.image.kind == ImageKind::cubin) {
        module_statistics.cubin_targets.insert(statistics.image.arch.number);
      }
    }
    compatibility.module_count += group.module_count;
    if (!has_ptx) compatibility.no_ptx_module_count += group.module_count;

    if (selected == nullptr) {
      if (targets_older_gpu(group, gpu)) outdated_groups.push_back(&group);
      continue;
    }
    if (selected->image.codec == Codec::zstd) {
      module_statistics.zstd_module_count += group.module_count;
    }
    compatibility.min_toolkit_version =
        std::max(compatibility.min_toolkit_version, get_oldest_toolkit_version(selected->image));
    const uint64_t registered_count =
        group.storage == ModuleStorage::embedded ? 0 : group.module_count;
    if (selected->image.kind == ImageKind::cubin) {
      compatibility.native_module_count += group.module_count;
      module_statistics.registered_native_count += registered_count;
    } else {
      module_statistics.registered_jit_count += registered_count;
      compatibility.jit_module_count += group.module_count;
      compatibility.ptx_bytes += selected->uncompressed_bytes;
      compatibility.max_ptx_isa = std::max(compatibility.max_ptx_isa, selected->image.isa);
    }
  }
  for (const ModuleGroup* group : outdated_groups) {
    module_statistics.outdated_module_count += group->module_count;
    // Kernels tuned for an older GPU that the generic modules also support are intentional.
    if (!has_only_targets(*group, supported_module_targets)) {
      compatibility.unsupported_module_count += group->module_count;
    }
  }
  compatibility.uses_zstd = module_statistics.zstd_module_count > 0 &&
                            module_statistics.zstd_module_count * 2 >=
                                compatibility.native_module_count + compatibility.jit_module_count;
  return module_statistics;
}

CodeCompatibility compute_module_compatibility(const ModuleStatistics& module_statistics) {
  CodeCompatibility compatibility = module_statistics.compatibility;
  if (compatibility.module_count == 0) return compatibility;
  const uint64_t supported_count =
      compatibility.native_module_count + compatibility.jit_module_count;
  // One module per target, for several targets: the host code selects among them.
  const bool uses_host_dispatch = module_statistics.are_all_single_target &&
                                  module_statistics.targets.size() >= 3 &&
                                  compatibility.native_module_count > 0;
  if (uses_host_dispatch) compatibility.unsupported_module_count = 0;
  const bool is_mostly_outdated =
      !uses_host_dispatch && module_statistics.outdated_module_count >= supported_count;
  if (supported_count == 0 || is_mostly_outdated ||
      supported_count * k_max_modules_per_supported < compatibility.module_count) {
    compatibility.support = SupportLevel::unsupported;
  } else {
    // Embedded modules are loaded on demand: TensorFlow 2.15 has a thousand small ones that an A100
    // compiles without noticeable delay.
    const bool has_jit_delay =
        module_statistics.registered_native_count > 0
            ? module_statistics.registered_jit_count >= module_statistics.registered_native_count
            : module_statistics.registered_jit_count > 0 ||
                  compatibility.jit_module_count >= compatibility.native_module_count;
    compatibility.support =
        has_jit_delay && !uses_host_dispatch ? SupportLevel::jit : SupportLevel::native;
  }
  return compatibility;
}

// Residual code for dropped GPUs resembles support, so the documented range takes precedence. Sets
// `limit` if it returns a value.
std::optional<SupportLevel> find_documented_support(const CodeUnit& unit, Arch gpu,
                                                    std::string& limit) {
  const GpuRange* range = find_gpu_range(unit.nvidia_library->gpus, unit.version);
  if (range != nullptr && gpu < range->oldest) {
    limit =
        format_string("supports compute capability {} and later", range->oldest.format_dotted());
    return SupportLevel::unsupported;
  }
  if (range != nullptr && range->newest.number != 0 && gpu.major() > range->newest.major()) {
    limit = format_string("supports compute capability up to {}", range->newest.format_dotted());
    return SupportLevel::predates_gpu;
  }
  const Arch oldest = std::ranges::min(get_cuda_release(unit.runtime_version).targets);
  if (unit.runtime_version && !unit.modules.empty() && gpu < oldest) {
    limit = format_string("is from CUDA {}, which supports compute capability {} and later",
                          unit.runtime_version.major(), oldest.format_dotted());
    return SupportLevel::unsupported;
  }
  return std::nullopt;
}

bool is_forward_compatible(const CodeUnit& unit) {
  const Library& library = *unit.nvidia_library;
  return library.jit_versions &&
         library.jit_versions->contains(
             unit.version ? unit.version
                          : parse_soname_version(unit.binaries.front()->get_name())) &&
         (!unit.runtime_version || library.jit_cuda.contains(unit.runtime_version));
}

// Most modules in NVIDIA's libraries target a single GPU, so one native module is sufficient.
CodeCompatibility compute_nvidia_compatibility(const CodeUnit& unit, Arch gpu,
                                               const ImagePolicy& policy) {
  const ModuleStatistics module_statistics = compute_module_statistics(unit, gpu, policy);
  CodeCompatibility compatibility = module_statistics.compatibility;
  compatibility.unsupported_module_count = 0;
  if (const auto support = find_documented_support(unit, gpu, compatibility.documented_limit)) {
    compatibility.support = *support;
  } else if (module_statistics.cubin_targets.empty()) {
    compatibility.support = find_gpu_range(unit.nvidia_library->gpus, unit.version) == nullptr
                                ? SupportLevel::no_code
                                : SupportLevel::native;
  } else if (compatibility.native_module_count > 0) {
    compatibility.support = SupportLevel::native;
    compatibility.max_ptx_isa = 0;
  } else if (compatibility.jit_module_count > 0 &&
             (!policy.cubins_disabled_by.empty() || is_forward_compatible(unit))) {
    compatibility.support = SupportLevel::jit;
  } else {
    compatibility.support =
        compatibility.jit_module_count > 0 || gpu.number > *module_statistics.cubin_targets.rbegin()
            ? SupportLevel::predates_gpu
            : SupportLevel::unsupported;
  }
  return compatibility;
}

}  // namespace

// A cubin takes precedence over PTX, and a higher target over a lower one.
const ImageStatistics* select_image(const ModuleGroup& group, Arch gpu, const ImagePolicy& policy) {
  const ImageStatistics* best = nullptr;
  const auto get_priority = [](const CodeImage& image) {
    return std::pair(image.kind == ImageKind::cubin, image.arch);
  };
  for (const ImageStatistics& statistics : group.images) {
    const bool is_cubin = statistics.image.kind == ImageKind::cubin;
    if (!(is_cubin ? policy.cubins_disabled_by : policy.ptx_disabled_by).empty() ||
        !can_run_on_gpu(statistics.image, gpu)) {
      continue;
    }
    if (best == nullptr || get_priority(statistics.image) > get_priority(best->image)) {
      best = &statistics;
    }
  }
  return best;
}

std::string_view to_string(SupportLevel support_level) {
  if (support_level == SupportLevel::native) return "native";
  return support_level == SupportLevel::jit ? "jit" : "none";
}

ImagePolicy ImagePolicy::from_variables(const EnvironmentVariables& variables) {
  const auto find_enabled_variable = [&](const char* specific_name,
                                         const char* general_name) -> std::string {
    const char* name = variables.get_value(specific_name).empty() ? general_name : specific_name;
    return variables.get_value(name) == "1" ? name : "";
  };
  return {find_enabled_variable("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"),
          find_enabled_variable("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT")};
}

CodeCompatibility compute_compatibility(const CodeUnit& unit, Arch gpu, const ImagePolicy& policy) {
  if (unit.nvidia_library != nullptr) return compute_nvidia_compatibility(unit, gpu, policy);
  return compute_module_compatibility(compute_module_statistics(unit, gpu, policy));
}

}  // namespace cuvet
