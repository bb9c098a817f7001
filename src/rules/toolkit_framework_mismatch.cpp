#include "rules/compiler_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

void check_toolkit_framework_mismatch(const RootContext& context) {
  const Root& root = context.root;
  const Framework* framework = root.framework == nullptr ? root.compiled_against : root.framework;
  if (framework == nullptr) return;
  for (const Tool* tool : root.select_tools(context.gpu.arch)) {
    if (!tool->toolkit || !root.cuda) continue;
    const FileCandidate& nvcc = tool->candidates.front();
    const Version release = nvcc.binary->version.get_major_minor();
    if (!release || release.major() == root.cuda.major()) continue;
    Finding finding{
        .rule_id = RuleId::toolkit_framework_mismatch,
        .summary = format_string("{} is built with CUDA {}, and would compile with nvcc {}",
                                 root.framework == nullptr ? framework->name : root.name,
                                 root.cuda.get_text(), release.get_text()),
        .evidence = {{context.locate_file(nvcc.path),
                      release.get_text() + (root.recipe_origin
                                                ? ""
                                                : "; found by " + nvcc.directory.format_reason())}},
        .symptoms = {format_string(
            "The detected CUDA version ({}) mismatches the version that was used to compile {}",
            release.get_text(), framework->name)}};
    add_alternative_compiler_fix(context, *tool, finding, [&](const Version& version) {
      return version.major() == root.cuda.major();
    });
    context.report_finding(std::move(finding), tool->spec->feature);
  }
}

}  // namespace cuvet
