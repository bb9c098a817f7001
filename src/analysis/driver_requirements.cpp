#include "analysis/driver_requirements.hpp"

#include "analysis/compiler_support.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

using RequirementKind = DriverRequirement::Kind;

}  // namespace

std::optional<DriverRequirement> find_tool_requirement(const Tool& tool, const Binary& compiler,
                                                       Arch gpu) {
  const Version& version = compiler.version;
  if (!version || tool.spec->name == "nvcc" ||
      get_target_support(*tool.spec, version, gpu) == TargetSupport::dropped) {
    return std::nullopt;
  }
  DriverRequirement requirement{
      RequirementKind::runtime,
      get_minimum_runtime_driver(version),
      format_string("code from {} {}", tool.spec->name, version.get_major_minor().get_text()),
      compiler.path,
      tool.spec->feature,
      &tool};
  // A compiler that does not support the GPU emits PTX for the driver to compile.
  if (tool.spec->emits_ptx || !contains(get_cuda_release(version).targets, gpu)) {
    if (!tool.spec->has_ptx_fallback) return std::nullopt;
    requirement.kind = RequirementKind::ptx;
    requirement.minimum = {get_cuda_release(version).ptx_driver, is_newer_than_table(version)};
    requirement.subject =
        format_string("the PTX from {} {}", tool.spec->name, version.get_major_minor().get_text());
  }
  return requirement;
}

std::vector<DriverRequirement> compute_driver_requirements(const Gpu& gpu) {
  const GpuGeneration* generation = find_generation(gpu.arch);
  if (generation == nullptr || generation->first_driver_branch == 0) return {};
  return {{RequirementKind::gpu,
           {Version(std::to_string(generation->first_driver_branch))},
           "the GPU"}};
}

std::vector<DriverRequirement> compute_driver_requirements(const CodeUnit& unit,
                                                           const CodeCompatibility& compatibility) {
  std::vector<DriverRequirement> requirements;
  const auto add_requirement = [&](RequirementKind kind, const MinimumDriver& minimum,
                                   const std::string& subject, const std::string& feature) {
    requirements.push_back({kind, minimum, subject, unit.get_main_binary().path, feature});
  };
  if (unit.runtime_version &&
      (unit.nvidia_library == nullptr || !unit.nvidia_library->ignores_gpu_code)) {
    add_requirement(RequirementKind::runtime, get_minimum_runtime_driver(unit.runtime_version),
                    "CUDA " + unit.runtime_version.get_text(), unit.feature);
  }
  // The loader model does not resolve DLLs, so the import name sets the minimum driver.
  if (const Version cuda = find_required_cuda(unit.get_main_binary().linkage.dll_imports)) {
    add_requirement(RequirementKind::runtime, get_minimum_runtime_driver(cuda),
                    "CUDA " + cuda.get_text(), unit.feature);
  }
  if (compatibility.support != SupportLevel::native && compatibility.support != SupportLevel::jit) {
    return requirements;
  }
  if (compatibility.min_toolkit_version.major() > unit.runtime_version.major()) {
    add_requirement(
        RequirementKind::runtime, get_minimum_runtime_driver(compatibility.min_toolkit_version),
        format_string("code from CUDA {} or later", compatibility.min_toolkit_version.get_text()),
        unit.feature);
  }
  if (compatibility.max_ptx_isa != 0) {
    const bool is_minority =
        compatibility.jit_module_count < compatibility.native_module_count && unit.feature.empty();
    add_requirement(RequirementKind::ptx, get_minimum_ptx_driver(compatibility.max_ptx_isa),
                    "PTX " + format_isa_version(compatibility.max_ptx_isa),
                    is_minority
                        ? format_string("{} of its {} modules", compatibility.jit_module_count,
                                        compatibility.module_count)
                        : unit.feature);
  }
  if (compatibility.uses_zstd) {
    add_requirement(RequirementKind::codec, {get_cuda_table().zstd_driver},
                    "code compressed with zstd", unit.feature);
  }
  return requirements;
}

std::vector<DriverRequirement> compute_driver_requirements(
    const Root& root, const std::vector<EvaluatedCodeUnit>& code_units,
    const std::vector<const Tool*>& tools, const Gpu& gpu) {
  if (root.is_cpu_only) return {};
  std::vector<DriverRequirement> requirements;
  if (root.cuda) {
    requirements.push_back({RequirementKind::runtime, get_minimum_runtime_driver(root.cuda),
                            "CUDA " + root.cuda.get_text(), root.path});
  }
  for (const auto& [unit, compatibility] : code_units) {
    requirements.append_range(compute_driver_requirements(*unit, compatibility));
    // A framework's compilers are described by its row in data/frameworks.toml, and handled below.
    if (root.framework != nullptr || unit->nvidia_library == nullptr ||
        !unit->nvidia_library->is_compiler || !unit->version) {
      continue;
    }
    requirements.push_back({RequirementKind::runtime, get_minimum_runtime_driver(unit->version),
                            "code from " + unit->get_name(), unit->get_main_binary().path,
                            unit->feature});
  }

  for (const Tool* tool : tools) {
    if (tool->candidates.empty()) continue;
    const Binary& compiler = *tool->candidates.front().binary;
    if (root.kind == Root::Kind::compiler && compiler.version) {
      requirements.push_back({RequirementKind::runtime,
                              get_minimum_runtime_driver(compiler.version),
                              "what " + root.name + " builds", compiler.path});
    } else if (const auto requirement = find_tool_requirement(*tool, compiler, gpu.arch)) {
      requirements.push_back(*requirement);
    }
  }
  requirements.append_range(compute_driver_requirements(gpu));
  // Highest minimum first, because that requirement is the one reported.
  std::ranges::stable_sort(requirements, std::greater(), &DriverRequirement::minimum);
  return requirements;
}

MinimumDriver compute_minimum_driver(const std::vector<DriverRequirement>& requirements) {
  MinimumDriver minimum;
  for (const DriverRequirement& requirement : requirements) {
    if (requirement.feature.empty()) minimum = std::max(minimum, requirement.minimum);
  }
  return minimum;
}

}  // namespace cuvet
