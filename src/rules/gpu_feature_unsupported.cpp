#include "fixes/replace.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// Users can assume that a library omits GPUs intentionally. Its publisher gets a warning, and can
// waive it.
void promote_to_publisher_warning(const RootContext& context, Finding& finding) {
  finding.severity = Severity::warning;
  finding.fixes = {make_rebuild_fix(context.software, context.root, context.requested_gpus),
                   {.summary = "or, if that is intended, waive it in cuvet.toml"}};
}

}  // namespace

void check_gpu_feature_unsupported(const RootContext& context) {
  for (const auto& [unit, compatibility] : context.code_units) {
    const bool is_unsupported = compatibility.support == SupportLevel::unsupported;
    const bool is_required = context.is_required(unit->feature);
    // no-kernel-image reports a required unit with no code. An optional feature may lack some
    // kernels.
    if (is_unsupported ? is_required
                       : compatibility.unsupported_module_count == 0 || !is_required) {
      continue;
    }
    const Evidence code_evidence{context.locate_file(unit->get_main_binary().path),
                                 compatibility.documented_limit.empty()
                                     ? unit->format_targets()
                                     : compatibility.documented_limit};
    Finding finding{
        .rule_id = RuleId::gpu_feature_unsupported,
        .severity = Severity::note,
        .basis = compatibility.documented_limit.empty() ? Basis::observed : Basis::documented,
        .evidence = {code_evidence}};
    if (is_unsupported) {
      finding.summary = unit->get_name() + " has no code for this GPU";
      finding = context.attribute_finding(std::move(finding), unit->feature);
      if (context.root.is_specialised && context.software.target->artifact &&
          !context.software.target->artifact->is_image()) {
        promote_to_publisher_warning(context, finding);
      }
      context.add_finding(std::move(finding));
    } else {
      finding.summary = format_string(
          "{} of the {} modules in {} have no code for this GPU; their kernels fail if they are "
          "called",
          compatibility.unsupported_module_count, compatibility.module_count, unit->get_name());
      finding.deduplication_key = unit->get_name();
      context.report_finding(std::move(finding), "");
    }
  }
}

}  // namespace cuvet
