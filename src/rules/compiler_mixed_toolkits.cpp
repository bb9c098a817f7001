#include "rules/compiler_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {

void check_compiler_mixed_toolkits(const RootContext& context) {
  for (const Tool* tool : context.root.select_tools(context.gpu.arch)) {
    if (!tool->toolkit) continue;
    const Toolkit& toolkit = *tool->toolkit;
    const FileCandidate& nvcc = tool->candidates.front();
    const Version release = nvcc.binary->version.get_major_minor();
    const Version ptxas =
        toolkit.ptxas ? toolkit.ptxas->binary->version.get_major_minor() : Version();
    Finding finding{.rule_id = RuleId::compiler_mixed_toolkits,
                    .evidence = {{context.locate_file(nvcc.path), release.get_text()}},
                    .deduplication_key = nvcc.binary->path};
    if (toolkit.ptxas && !ptxas) {
      context.report_unchecked(context.format_path(toolkit.ptxas->path),
                               "its version could not be read", tool->spec->feature);
    }
    // A newer ptxas accepts older PTX, and is a common workaround for bugs in an older ptxas.
    if (toolkit.ptxas && ptxas && get_cuda_release(ptxas).isa < get_cuda_release(release).isa) {
      finding.summary = format_string("nvcc {} runs ptxas {}, which cannot read its PTX",
                                      release.get_text(), ptxas.get_text());
      finding.evidence.push_back({context.locate_file(toolkit.ptxas->path),
                                  format_string("{}; found by {}", ptxas.get_text(),
                                                toolkit.ptxas->directory.format_reason())});
      finding.symptoms = {"ptxas fatal: Unsupported .version; current version is ..."};
    } else if (toolkit.header_version && toolkit.header_version != release) {
      finding.severity =
          toolkit.header_version.major() == release.major() ? Severity::warning : Severity::error;
      finding.summary = format_string("nvcc {} has the headers of CUDA {}", release.get_text(),
                                      toolkit.header_version.get_text());
      finding.evidence.push_back(
          {context.locate_file(join_path(toolkit.include_directory, "cuda_runtime_api.h")),
           toolkit.header_version.get_text()});
      finding.symptoms = {"CUDA compiler and CUDA toolkit headers are incompatible"};
    } else {
      continue;
    }
    add_alternative_compiler_fix(context, *tool, finding);
    context.report_finding(std::move(finding), tool->spec->feature);
  }
}

}  // namespace cuvet
