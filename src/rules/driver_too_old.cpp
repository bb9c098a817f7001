#include "analysis/image_requirements.hpp"
#include "fixes/replace.hpp"
#include "knowledge/gpus.hpp"
#include "rules/driver_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

namespace {

// On a desktop GPU the runtime may start the image and then load a compatibility driver that fails
// with error 804.
void check_image_requirements(const RootContext& context) {
  const auto requirements = find_image_requirements(context.software);
  if (!requirements || !context.machine.driver || !context.root.feature.empty()) return;
  const bool is_rejected = !requirements->is_met_by(context.gpu, context.machine.driver);
  const bool triggers_error_804 =
      get_market_segment(context.gpu) == MarketSegment::desktop &&
      requirements->compat_driver.major() > context.machine.driver.major();
  if (!is_rejected && !triggers_error_804) return;
  const Version& cuda = requirements->cuda;
  const MinimumDriver release_driver{cuda ? get_cuda_release(cuda).ptx_driver.get_leading_fields(1)
                                          : Version()};
  const bool is_cuda_too_new = context.machine.driver.major() < release_driver.driver.major();
  const std::string driver = "driver " + context.machine.driver.get_text();
  // Only a warning: whether the image starts depends on the launcher, which is unknown.
  Finding finding{
      .rule_id = RuleId::driver_too_old,
      .severity = Severity::warning,
      .summary =
          is_cuda_too_new
              ? format_string("{} is too old for the image, which requires CUDA {}", driver,
                              cuda.get_text())
              : format_string("{} and this GPU do not meet the image's requirements", driver),
      .evidence = requirements->origins,
      .symptoms = {is_cuda_too_new ? format_string("unsatisfied condition: cuda>={}, or error 804",
                                                   cuda.get_text())
                                   : "unsatisfied condition"},
      .deduplication_key = driver};
  if (is_rejected) finding.remarks = {k_legacy_hook_remark};
  if (!is_cuda_too_new) {
    finding.fixes = {{.summary = "use a driver and a GPU that meet them, or skip the check with "
                                 "`-e NVIDIA_DISABLE_REQUIRE=1`"}};
    return context.report_finding(std::move(finding), "");
  }
  context.request_alternative_build(finding, "start from an image for an earlier CUDA");
  if (auto fix = make_install_driver_fix(release_driver, context.gpu)) {
    finding.fixes.push_back(std::move(*fix));
  }
  context.report_finding(std::move(finding), "");
}

}  // namespace

void check_driver_too_old(const RootContext& context) {
  check_image_requirements(context);
  Strings reported_features;
  for (const DriverRequirement& requirement : context.driver_requirements) {
    const bool is_this_rule = requirement.kind == DriverRequirement::Kind::gpu ||
                              requirement.kind == DriverRequirement::Kind::runtime;
    if (!is_this_rule || contains(reported_features, requirement.feature) ||
        !is_requirement_unmet(context, requirement)) {
      continue;
    }
    reported_features.push_back(requirement.feature);
    const std::string driver = context.machine.driver
                                   ? "driver " + context.machine.driver.get_text()
                                   : "the last driver for this GPU";
    Finding finding{.rule_id = RuleId::driver_too_old,
                    .summary = format_string("{} is too old: {} needs {}", driver,
                                             requirement.subject, requirement.minimum.to_string()),
                    .deduplication_key = driver,
                    .rank = -requirement.minimum.driver.major()};
    finding.symptoms = {requirement.kind == DriverRequirement::Kind::gpu ? "No devices were found"
                        : requirement.tool != nullptr
                            ? "device kernel image is invalid"
                            : "CUDA driver version is insufficient for CUDA runtime version"};
    // No other build of the software helps if the driver does not support the GPU.
    const MinimumDriver gpu_minimum =
        compute_minimum_driver(compute_driver_requirements(context.gpu));
    if (context.machine.driver && !context.machine.driver.is_at_least(gpu_minimum.driver)) {
      finding.families = {FamilyId{"driver"}};  // so that no finding about the software subsumes it
    }
    add_requirement_details(context, requirement, finding);
    context.report_finding(std::move(finding), requirement.feature);
  }
}

void check_driver_older_than_gpu(const NodeContext& context) {
  if (!context.has_standard_driver() || context.cuda_call.has_succeeded()) return;
  for (const Gpu& gpu : context.machine.gpus) {
    const MinimumDriver gpu_minimum = compute_minimum_driver(compute_driver_requirements(gpu));
    if (context.machine.driver.is_at_least(gpu_minimum.driver)) continue;
    const std::string driver = "driver " + context.machine.driver.get_text();
    Finding finding{.rule_id = RuleId::driver_too_old,
                    .basis = Basis::documented,
                    .summary = format_string("{} is too old: the GPU needs {}", driver,
                                             gpu_minimum.to_string()),
                    .evidence = {{Location::from_gpu(gpu.name),
                                  "the GPU needs driver " + gpu_minimum.to_string()}},
                    .symptoms = {"No devices were found"},
                    .deduplication_key = driver};
    if (auto fix = make_install_driver_fix(std::max(gpu_minimum, context.minimum_driver), gpu)) {
      finding.fixes.push_back(std::move(*fix));
    }
    context.report_finding(std::move(finding));
  }
}

}  // namespace cuvet
