#include "fixes/variables.hpp"
#include "rules/compiler_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

void add_unsupported_gcc_details(const RootContext& context, const Toolkit& toolkit,
                                 const std::string& nvcc, Finding& finding) {
  finding.summary = format_string("GCC {} is too new for {}, which supports up to GCC {}",
                                  toolkit.gcc_major, nvcc, toolkit.max_gcc_major);
  finding.evidence.push_back(
      {context.locate_file(toolkit.gcc_path), format_string("GCC {}", toolkit.gcc_major)});
  finding.symptoms = {
      format_string("unsupported GNU version! gcc versions later than {} are not supported",
                    toolkit.max_gcc_major)};
  if (!toolkit.supported_gcc_paths.empty()) {
    finding.fixes.push_back(make_set_variable_fix("use the older GCC that is already installed",
                                                  "NVCC_PREPEND_FLAGS",
                                                  "-ccbin " + toolkit.supported_gcc_paths.front()));
    return;
  }
  finding.fixes.push_back(
      {.summary = format_string("install GCC {} alongside it", toolkit.max_gcc_major),
       .caveats = {"on Debian or Ubuntu:"},
       .actions = {InstallSystemPackage{format_string("g++-{}", toolkit.max_gcc_major)},
                   SetVariable{"NVCC_PREPEND_FLAGS",
                               format_string("-ccbin g++-{}", toolkit.max_gcc_major)}},
       .needs_root = true});
}

}  // namespace

void check_host_compiler_unsupported(const RootContext& context) {
  for (const Tool* tool : context.root.select_tools(context.gpu.arch)) {
    if (!tool->toolkit) continue;
    const Toolkit& toolkit = *tool->toolkit;
    const Binary& binary = *tool->candidates.front().binary;
    const std::string nvcc = "nvcc " + binary.version.get_major_minor().get_text();
    Finding finding{.rule_id = RuleId::host_compiler_unsupported,
                    .evidence = {{context.locate_file(tool->candidates.front().path),
                                  binary.version.get_text()}},
                    .deduplication_key = binary.path};
    if (toolkit.max_gcc_major != 0 && toolkit.gcc_major > toolkit.max_gcc_major) {
      add_unsupported_gcc_details(context, toolkit, nvcc, finding);
    } else if (!toolkit.conflicting_function.empty()) {
      finding.summary = format_string("the headers of glibc {} are too new for {}",
                                      toolkit.glibc_version.get_text(), nvcc);
      finding.evidence.push_back(
          {context.locate_file(join_path(toolkit.include_directory, "crt/math_functions.h")),
           format_string("declares {} without noexcept", toolkit.conflicting_function)});
      finding.symptoms = {format_string(
          "exception specification is incompatible with that of previous function \"{}\"",
          toolkit.conflicting_function)};
      add_alternative_compiler_fix(context, *tool, finding, [&](const Version& version) {
        return std::ranges::none_of(
            get_cuda_table().glibc_conflicts, [&](const GlibcConflict& conflict) {
              return toolkit.glibc_version >= conflict.glibc && conflict.cuda.contains(version);
            });
      });
    } else {
      if (toolkit.gcc_path.empty() && binary.version && context.is_required(tool->spec->feature)) {
        context.add_unchecked(
            {"nvcc's host compiler", "no GCC was found to compare with it", false});
      }
      continue;
    }
    context.report_finding(std::move(finding), tool->spec->feature);
  }
}

}  // namespace cuvet
