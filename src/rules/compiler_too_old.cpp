#include "rules/compiler_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

namespace {

void check_built_in_compiler(const RootContext& context) {
  const GpuRange* range = context.root.framework == nullptr || context.root.is_cpu_only
                              ? nullptr
                              : find_gpu_range(context.root.framework->gpus, context.root.version);
  if (range == nullptr || range->newest.number == 0 ||
      context.gpu.arch.major() <= range->newest.major()) {
    return;
  }
  Finding finding{
      .rule_id = RuleId::compiler_too_old,
      .basis = Basis::documented,
      .summary =
          format_string("the compiler inside {} does not support this GPU", context.root.name),
      .evidence = {context.make_gpu_evidence(),
                   {context.locate_file(context.root.path),
                    "compiles for compute capability up to " + range->newest.format_dotted()}},
      .symptoms = {"Program with .target 'sm_90a' cannot be compiled to future architecture"},
      .rank = -1};
  context.request_alternative_build(finding, "use a later " + context.root.framework->name);
  context.report_finding(std::move(finding), "");
}

}  // namespace

void check_compiler_too_old(const RootContext& context) {
  check_built_in_compiler(context);
  for (const Tool* tool : context.root.select_tools(context.gpu.arch)) {
    const ToolSpec& spec = *tool->spec;
    const FileCandidate* selected = !tool->candidates.empty() ? tool->candidates.data()
                                    : !tool->outdated_candidates.empty()
                                        ? tool->outdated_candidates.data()
                                        : nullptr;
    check_explicit_targets(context, *tool, TargetSupport::not_yet_supported);
    if (selected == nullptr || !selected->binary->version || spec.has_ptx_fallback ||
        !tool->explicit_targets.empty()) {
      continue;
    }
    const Version& version = selected->binary->version;
    const Arch target = get_requested_target(spec, context.gpu.arch);
    const TargetSupport support = get_target_support(spec, version, context.gpu.arch);
    if (support == TargetSupport::unknown) {
      context.report_unchecked(
          context.format_path(selected->path),
          format_string("both this compiler and {} are newer than cuvet's tables",
                        target.get_sm_name()),
          spec.feature);
    }
    if (support != TargetSupport::not_yet_supported && !tool->candidates.empty()) continue;

    const std::string compiler =
        format_string("{} {}", spec.name, version.get_major_minor().get_text());
    Finding finding{.rule_id = RuleId::compiler_too_old,
                    .deduplication_key = selected->binary->path};
    if (tool->candidates.empty()) {
      finding.summary = format_string("{} finds only {}, and needs {} or later", context.root.name,
                                      compiler, spec.min_version.get_text());
      finding.evidence = {{context.locate_file(selected->path),
                           version.get_major_minor().get_text() + "; skipped"}};
      finding.symptoms = {"Couldn't find a suitable version of ptxas"};
    } else {
      finding.summary = context.root.kind == Root::Kind::compiler
                            ? format_string("{} does not support this GPU", compiler)
                            : format_string("{} selects {}, which does not support this GPU",
                                            context.root.name, compiler);
      const CudaRelease* first_release = find_first_release_supporting(target);
      finding.evidence = {
          {Location::from_gpu(context.gpu.name),
           format_string("is targeted as {}{}", target.get_sm_name(),
                         first_release == nullptr
                             ? ""
                             : ", new in CUDA " + first_release->version.get_text())}};
      add_compiler_evidence(context, *tool, finding);
      finding.symptoms = {
          !spec.symptom.empty()
              ? replace_all(spec.symptom, "{cc}", context.gpu.arch.format_dotted())
          : spec.name == "nvcc"
              ? format_string("Unsupported gpu architecture '{}'", target.get_compute_name())
              : format_string("Value '{}' is not defined for option 'gpu-name'",
                              target.get_sm_name())};
    }
    add_alternative_compiler_fix(context, *tool, finding);
    context.report_finding(std::move(finding), spec.feature);
  }
}

}  // namespace cuvet
