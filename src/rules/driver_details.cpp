#include "rules/driver_details.hpp"

#include "fixes/replace.hpp"
#include "rules/compiler_details.hpp"
#include "support/format.hpp"

namespace cuvet {

namespace {

using RequirementKind = DriverRequirement::Kind;

// The machine's driver or, if none is given, the last branch that supports the GPU. Empty if there
// is no limit.
Version get_newest_driver(const RootContext& context) {
  const int last_branch = get_last_driver_branch(context.gpu.arch);
  return context.machine.driver || last_branch == 0 ? context.machine.driver
                                                    : Version(std::to_string(last_branch));
}

std::string format_older_cuda_advice(const RootContext& context) {
  const Version driver = get_newest_driver(context);
  Version newest;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (driver.is_at_least(release.cubin_driver) && contains(release.targets, context.gpu.arch)) {
      newest = release.version;
    }
  }
  return newest ? format_string("use a build for CUDA {} or earlier", newest.get_text()) : "";
}

Location locate_requirement(const RootContext& context, const DriverRequirement& requirement) {
  return requirement.kind == RequirementKind::gpu ? Location::from_gpu(context.gpu.name)
                                                  : context.locate_file(requirement.path);
}

}  // namespace

bool is_requirement_unmet(const RootContext& context, const DriverRequirement& requirement) {
  const Version driver = get_newest_driver(context);
  // Jetson drivers use a separate version scheme.
  if (!driver || is_tegra(context.gpu.arch)) return false;
  if (!requirement.minimum.is_beyond_table) return !driver.is_at_least(requirement.minimum.driver);
  if (driver.major() <= requirement.minimum.driver.major()) return true;
  context.report_unchecked(
      to_string(locate_requirement(context, requirement)),
      format_string("{} is newer than cuvet's tables, so its minimum driver is unknown",
                    requirement.subject),
      requirement.feature);
  return false;
}

void add_requirement_details(const RootContext& context, const DriverRequirement& requirement,
                             Finding& finding) {
  finding.basis = requirement.kind == RequirementKind::gpu ? Basis::documented : Basis::observed;
  finding.evidence.push_back(
      {locate_requirement(context, requirement),
       format_string("{} needs driver {}", requirement.subject, requirement.minimum.to_string())});
  const int last_branch = get_last_driver_branch(context.gpu.arch);
  if (last_branch != 0 && last_branch < requirement.minimum.driver.major()) {
    finding.evidence.push_back(
        {Location::from_gpu(context.gpu.name),
         format_string("no driver after branch {} supports it", last_branch)});
  }
  if (requirement.tool != nullptr) {
    add_alternative_compiler_fix(context, *requirement.tool, finding, [&](const Version& version) {
      const auto other_requirement =
          find_tool_requirement(*requirement.tool, Binary{.version = version}, context.gpu.arch);
      return other_requirement &&
             get_newest_driver(context).is_at_least(other_requirement->minimum.driver);
    });
  } else if (requirement.kind != RequirementKind::gpu && requirement.feature.empty()) {
    if (requirement.kind != RequirementKind::runtime &&
        (context.root.framework == nullptr || context.root.base)) {
      finding.fixes.push_back(
          make_rebuild_fix(context.software, context.root, context.requested_gpus));
    } else if (requirement.kind == RequirementKind::runtime) {
      context.request_alternative_build(finding, format_older_cuda_advice(context));
    }
  }
  const MinimumDriver minimum =
      std::max(compute_minimum_driver(context.driver_requirements), requirement.minimum);
  if (auto fix = make_install_driver_fix(minimum, context.gpu)) {
    finding.fixes.push_back(std::move(*fix));
  }
}

}  // namespace cuvet
