#include "rules/root_context.hpp"

#include "support/format.hpp"

namespace cuvet {

RootContext::RootContext(const TargetContext& target_context, const Root& checked_root,
                         const std::vector<CodeUnit>& units, const Machine& target_machine,
                         const Gpu& target_gpu, std::span<const Gpu> all_gpus)
    : TargetContext(target_context),
      root(checked_root),
      machine(target_machine),
      gpu(target_gpu),
      requested_gpus(all_gpus),
      policy(ImagePolicy::from_variables(*software.variables)) {
  for (const CodeUnit& unit : units) {
    code_units.push_back({&unit, compute_compatibility(unit, gpu.arch, policy)});
  }
  // A compiler that may be installed but unused sets no requirement.
  const bool uses_compilers = inputs.get_confidence({Input::compiler}) < Confidence::guessed;
  driver_requirements = compute_driver_requirements(
      root, code_units, uses_compilers ? root.select_tools(gpu.arch) : std::vector<const Tool*>(),
      gpu);
}

Finding RootContext::attribute_finding(Finding finding, const std::string& feature) const {
  if (finding.deduplication_key.empty()) finding.deduplication_key = root.get_key();
  finding.feature = root.feature.empty() ? feature : root.feature;
  if (!finding.feature.empty()) finding.severity = Severity::note;
  if (root.recipe_origin) add_recipe_citation(finding);
  finding.roots = {root.name};
  finding.families.push_back(root.family);
  return finding;
}

void RootContext::report_finding(Finding finding, const std::string& feature) const {
  if (root.may_be_required && feature.empty() && finding.severity == Severity::error) {
    add_unchecked({format_path(root.path),
                   format_string("it fails with {} if it is used, which the files do not show; "
                                 "check it alone for the details",
                                 to_string(finding.rule_id))});
  }
  add_finding(attribute_finding(std::move(finding), feature));
}

void RootContext::report_unchecked(const std::string& subject, const std::string& reason,
                                   const std::string& feature) const {
  add_unchecked({subject, reason, is_required(feature)});
}

Evidence RootContext::make_gpu_evidence() const {
  const CudaRelease* first_release = find_first_release_supporting(gpu.arch);
  const bool has_first_release =
      first_release != nullptr && first_release != get_cuda_table().releases.data();
  const std::string capability = "compute capability " + gpu.arch.format_dotted();
  return {Location::from_gpu(gpu.name),
          has_first_release ? format_string("{}, requires CUDA {} or later", capability,
                                            first_release->version.get_text())
                            : capability};
}

void RootContext::request_alternative_build(Finding& finding, std::string fallback_summary) const {
  const bool has_builds =
      root.recipe_origin || (root.framework != nullptr &&
                             (!root.base || software.catalogue.contains(root.id, Ecosystem::pip)));
  if (!has_builds && !fallback_summary.empty()) {
    finding.fixes.push_back({.summary = fallback_summary});
  }
  if (!has_builds) return;
  finding.fixes.push_back({.summary = std::move(fallback_summary), .build_request = root.family});
}

// A recipe is fixed by editing it, so install commands are dropped in favour of a build request.
void RootContext::add_recipe_citation(Finding& finding) const {
  finding.basis = root.recipe_origin->is_assumed ? Basis::suspected : Basis::documented;
  finding.evidence.insert(
      finding.evidence.begin() +
          (finding.evidence.empty() || finding.evidence[0].location.kind != Location::Kind::gpu
               ? 0
               : 1),
      root.recipe_origin->line);
  for (Fix& fix : finding.fixes) {
    if (!fix.build_request && std::ranges::any_of(fix.actions, installs_packages)) fix.actions = {};
  }
  if (std::ranges::any_of(finding.fixes,
                          [](const Fix& fix) { return fix.build_request.has_value(); })) {
    return;
  }
  const auto advice =
      std::ranges::find_if(finding.fixes, [](const Fix& fix) { return fix.actions.empty(); });
  if (advice == finding.fixes.end()) return request_alternative_build(finding);
  advice->build_request = root.family;
}

}  // namespace cuvet
