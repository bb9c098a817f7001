#include "rules/compiler_details.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string get_missing_compiler_symptom(const ToolSpec& spec, const Root& root) {
  if (spec.name == "NVVM") return "libNVVM cannot be found";
  if (spec.name == "libdevice") {
    return spec.variable.empty() ? "libdevice not found at ./libdevice.10.bc"
                                 : "Missing libdevice file";
  }
  return root.framework->secondary_feature.empty()
             ? "Couldn't find ptxas, or Failed to launch ptxas"
             : "Cannot find ptxas";
}

// Directories on PATH are abbreviated to "PATH", to keep the list short.
std::string format_compiler_search(const RootContext& context, const Tool& tool) {
  const std::string path = context.get_variables().get_value("PATH");
  Strings directories;
  for (const std::string& file : tool.searched_paths) {
    append_unique(directories, contains(split(path, ":"), get_parent_path(file))
                                   ? "PATH"
                                   : context.format_path(get_parent_path(file)));
  }
  return directories.empty() ? "no toolkit is configured or installed"
                             : "not in " + format_list(directories, 6, "or");
}

void check_nvcc_ptxas(const RootContext& context, const Tool& tool) {
  if (!tool.toolkit || !tool.candidates.front().binary->version || tool.toolkit->ptxas) return;
  Finding finding{.rule_id = RuleId::compiler_missing,
                  .summary = "nvcc has no ptxas to run",
                  .evidence = {{context.locate_file(tool.candidates.front().path),
                                "ptxas is neither in its directory nor on PATH"}},
                  .symptoms = {"ptxas: not found"}};
  add_alternative_compiler_fix(context, tool, finding);
  context.report_finding(std::move(finding), tool.spec->feature);
}

// The framework falls back to this machine's toolkit, so it fails on a node or in an image without
// that toolkit.
void check_system_toolkit_fallback(const RootContext& context, const Tool& tool) {
  if (!tool.system_toolkit_release || !context.root.cuda ||
      tool.system_toolkit_release.major() == context.root.cuda.major()) {
    return;
  }
  Finding finding{
      .rule_id = RuleId::compiler_missing,
      .severity = Severity::warning,
      .summary = format_string(
          "{} finds no {} for CUDA {}, and falls back to the one in this machine's CUDA {}",
          context.root.name, tool.spec->name, context.root.cuda.major(),
          tool.system_toolkit_release.get_text()),
      .evidence = {{context.locate_file(tool.candidates.front().path),
                    "is outside the environment"}},
      .symptoms = {get_missing_compiler_symptom(*tool.spec, context.root) +
                   ", on a machine without that toolkit"}};
  Tool fallback_tool = tool;
  fallback_tool.candidates.resize(1);
  std::erase_if(fallback_tool.off_path_candidates, [&](const FileCandidate& candidate) {
    return !is_inside(candidate.path, context.software.target->environment->prefix);
  });
  add_alternative_compiler_fix(context, fallback_tool, finding);
  context.report_finding(std::move(finding), tool.spec->feature);
}

}  // namespace

void check_compiler_missing(const RootContext& context) {
  for (const Tool* tool : context.root.select_tools(context.gpu.arch)) {
    const ToolSpec& spec = *tool->spec;
    check_nvcc_ptxas(context, *tool);
    check_system_toolkit_fallback(context, *tool);
    if (!tool->candidates.empty() || !tool->outdated_candidates.empty()) continue;
    for (const char* variable : {"PATH", "XLA_FLAGS", "CUDA_HOME"}) {
      if (const std::string* script = find_map_value(context.get_variables().uncertain, variable)) {
        return context.report_unchecked(
            spec.name,
            format_string("not found, but {} sets {} to a value known only at run time",
                          context.format_path(*script), variable),
            spec.feature);
      }
    }
    Finding finding{
        .rule_id = RuleId::compiler_missing,
        .summary = format_string("{} does not find {}", context.root.name, spec.name),
        .evidence = {{Location::from_label(spec.name), format_compiler_search(context, *tool)}},
        .symptoms = {get_missing_compiler_symptom(spec, context.root)},
        .rank = spec.name == "libdevice" ? -1 : 0};
    for (const FileCandidate& candidate : tool->off_path_candidates) {
      finding.evidence.push_back(
          {context.locate_file(candidate.path), "is installed, but not on the search path"});
    }
    add_alternative_compiler_fix(context, *tool, finding);
    context.report_finding(std::move(finding), spec.feature);
  }
}

}  // namespace cuvet
