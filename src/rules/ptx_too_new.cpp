#include "rules/driver_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

void check_ptx_too_new(const RootContext& context) {
  for (const DriverRequirement& requirement : context.driver_requirements) {
    const bool is_ptx = requirement.kind == DriverRequirement::Kind::ptx;
    if ((!is_ptx && requirement.kind != DriverRequirement::Kind::codec) ||
        !is_requirement_unmet(context, requirement)) {
      continue;
    }
    const std::string driver = context.machine.driver
                                   ? "driver " + context.machine.driver.get_text()
                                   : "the last driver for this GPU";
    Finding finding{
        .rule_id = RuleId::ptx_too_new,
        .summary = format_string("{} depends on {}, which {} cannot read", context.root.name,
                                 requirement.subject, driver),
        .symptoms = {is_ptx ? "the provided PTX was compiled with an unsupported toolchain"
                            : "device kernel image is invalid"},
        .rank = -requirement.minimum.driver.major()};
    if (is_ptx) {
      finding.remarks.emplace_back(
          "a driver runs machine code from later minor releases of CUDA, but not their PTX");
    }
    add_requirement_details(context, requirement, finding);
    context.report_finding(std::move(finding), requirement.feature);
  }
}

}  // namespace cuvet
