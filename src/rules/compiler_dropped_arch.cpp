#include "rules/compiler_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

void check_compiler_dropped_arch(const RootContext& context) {
  for (const Tool* tool : context.root.select_tools(context.gpu.arch)) {
    const ToolSpec& spec = *tool->spec;
    check_explicit_targets(context, *tool, TargetSupport::dropped);
    if (tool->candidates.empty() || !tool->explicit_targets.empty()) continue;
    const Binary& selected = *tool->candidates.front().binary;
    if (!selected.version ||
        get_target_support(spec, selected.version, context.gpu.arch) != TargetSupport::dropped) {
      continue;
    }

    const std::string compiler =
        format_string("{} {}", spec.name, selected.version.get_major_minor().get_text());
    Finding finding{
        .rule_id = RuleId::compiler_dropped_arch,
        .summary = context.root.kind == Root::Kind::compiler
                       ? format_string("{} no longer supports this GPU", compiler)
                       : format_string("{} selects {}, which no longer supports this GPU",
                                       context.root.name, compiler),
        .evidence = {{Location::from_gpu(context.gpu.name),
                      format_string(
                          "{}, last in CUDA {}", context.gpu.arch.get_sm_name(),
                          find_last_release_supporting(context.gpu.arch)->version.get_text())}},
        .symptoms = {spec.name == "nvcc" ? format_string("Unsupported gpu architecture '{}'",
                                                         context.gpu.arch.get_compute_name())
                     : spec.name == "ptxas"
                         ? format_string("Value '{}' is not defined for option 'gpu-name'",
                                         context.gpu.arch.get_sm_name())
                         : "invalid value for --gpu-architecture (-arch)"},
        .deduplication_key = selected.path};
    add_compiler_evidence(context, *tool, finding);
    // A library is loaded by a soname that includes its major version, so only another build can
    // change it.
    if (spec.library.empty()) {
      add_alternative_compiler_fix(context, *tool, finding);
    } else {
      context.request_alternative_build(
          finding, "use a build for CUDA " +
                       find_last_release_supporting(context.gpu.arch)->version.get_text() +
                       " or earlier");
    }
    context.report_finding(std::move(finding), spec.feature);
  }
}

}  // namespace cuvet
