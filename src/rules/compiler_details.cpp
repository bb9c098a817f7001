#include "rules/compiler_details.hpp"

#include "fixes/install.hpp"
#include "fixes/variables.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_compiler_support(const Tool& tool, const FileCandidate& candidate, Arch gpu) {
  const Version& version = candidate.binary->version;
  if (!version) return "version unknown";
  const std::string target = get_requested_target(*tool.spec, gpu).get_sm_name();
  const bool is_supported =
      get_target_support(*tool.spec, version, gpu) == TargetSupport::supported;
  return format_string("{}, {} {}", version.get_major_minor().get_text(),
                       is_supported ? "supports" : "does not support", target);
}

bool search_path_contains(const ToolSpec& spec, std::string_view placeholder) {
  return std::ranges::any_of(spec.search_paths,
                             [&](const std::string& path) { return path.contains(placeholder); });
}

// The directory that contains bin/ and nvvm/.
std::string get_toolkit_directory(const std::string& path) {
  const size_t nvvm_offset = path.rfind("/nvvm/");
  return nvvm_offset == std::string::npos ? get_parent_path(get_parent_path(path))
                                          : path.substr(0, nvvm_offset);
}

}  // namespace

void check_explicit_targets(const RootContext& context, const Tool& tool,
                            TargetSupport failing_support) {
  for (const Arch target : tool.explicit_targets) {
    const FileCandidate& nvcc = tool.candidates.front();
    if (get_target_support(*tool.spec, nvcc.binary->version, target) != failing_support) continue;
    const CudaRelease* boundary_release = failing_support == TargetSupport::dropped
                                              ? find_last_release_supporting(target)
                                              : find_first_release_supporting(target);
    context.report_finding(
        {.rule_id = failing_support == TargetSupport::dropped ? RuleId::compiler_dropped_arch
                                                              : RuleId::compiler_too_old,
         .summary =
             format_string("nvcc {} is configured to compile for {}, which it does not support",
                           nvcc.binary->version.get_text(), target.get_sm_name()),
         .evidence = {{context.locate_file(nvcc.path),
                       boundary_release == nullptr
                           ? "no release supports it"
                           : format_string(
                                 "{} is {} in CUDA {}", target.get_sm_name(),
                                 failing_support == TargetSupport::dropped ? "last" : "new",
                                 boundary_release->version.get_text())}},
         .symptoms = {format_string("Unsupported gpu architecture '{}'",
                                    target.get_compute_name())},
         .fixes = {{.summary =
                        format_string("remove {} from the list, or use a toolkit that supports it",
                                      target.format_dotted())}}},
        "");
  }
}

void add_compiler_evidence(const RootContext& context, const Tool& tool, Finding& finding) {
  for (const FileCandidate& candidate : tool.candidates) {
    const bool is_selected = &candidate == tool.candidates.data();
    const std::string selection_reason =
        candidate.directory.detail.empty() ? "selected"
                                           : "selected, by " + candidate.directory.format_reason();
    finding.evidence.push_back({context.locate_file(candidate.path),
                                format_compiler_support(tool, candidate, context.gpu.arch) + "; " +
                                    (is_selected ? selection_reason : "shadowed")});
  }
}

std::optional<Fix> make_compiler_selection_fix(const RootContext& context, const Tool& tool,
                                               const FileCandidate& candidate) {
  const ToolSpec& spec = *tool.spec;
  // No variable overrides a compiler that was given by path.
  if (context.root.kind == Root::Kind::compiler &&
      (!context.software.target->environment || spec.name != "nvcc")) {
    return Fix{.summary = "use " + candidate.path};
  }
  const std::string version = candidate.binary->version.get_major_minor().get_text();
  const std::string summary =
      format_string("use the {} that is already installed",
                    version.empty() ? spec.name : spec.name + " " + version);
  if (!spec.library.empty()) {
    return make_prepend_directories_fix(summary, "LD_LIBRARY_PATH",
                                        {get_parent_path(candidate.path)});
  }
  const bool is_outside_nvvm_directory =
      spec.name == "libdevice" && !candidate.path.contains("/nvvm/");
  if (spec.variable == "CUDA_HOME" ||
      (spec.variable == "CUDA_ROOT" && !is_outside_nvvm_directory)) {
    return make_set_variable_fix(summary, spec.variable, get_toolkit_directory(candidate.path));
  }
  if (!spec.variable.empty() && !is_outside_nvvm_directory) {
    return make_set_variable_fix(summary, spec.variable, candidate.path);
  }

  // Changing PATH helps only if the selected compiler is not found earlier in the search order.
  const auto path_entry = std::ranges::find_if(
      spec.search_paths, [](const std::string& path) { return path.contains("${PATH}"); });
  const bool data_directory_precedes_path =
      !tool.candidates.empty() && tool.candidates[0].directory.detail != "PATH" &&
      path_entry != spec.search_paths.begin() &&
      (search_path_contains(spec, "{jax_") || tool.candidates[0].directory.detail == "XLA_FLAGS");
  if (spec.search_paths.empty() ||
      (path_entry != spec.search_paths.end() && !data_directory_precedes_path)) {
    return make_prepend_directories_fix(summary, "PATH", {get_parent_path(candidate.path)});
  }
  const bool overrides_flag = search_path_contains(spec, "{jax_") && !tool.candidates.empty() &&
                              tool.candidates[0].path.contains("-packages/");
  if (!search_path_contains(spec, "{xla_") || overrides_flag) return std::nullopt;
  if (!is_outside_nvvm_directory) {
    return make_xla_data_directory_fix(summary, get_toolkit_directory(candidate.path),
                                       context.get_variables());
  }

  // conda's cudatoolkit has libdevice, but not in the directory that XLA searches.
  const std::string libdevice_directory =
      join_path(get_toolkit_directory(candidate.path), "nvvm/libdevice");
  Fix fix = make_xla_data_directory_fix(summary, get_toolkit_directory(candidate.path),
                                        context.get_variables());
  ActionList actions{
      RunCommand{format_string("mkdir -p {0} && ln -s {1} {0}/", shell_quote(libdevice_directory),
                               shell_quote(candidate.path))}};
  actions.append_range(fix.actions);
  fix.actions = actions;
  return fix;
}

void add_alternative_compiler_fix(const RootContext& context, const Tool& tool, Finding& finding,
                                  const std::function<bool(const Version&)>& accepts_version) {
  const ToolSpec& spec = *tool.spec;
  const bool has_version = spec.name != "libdevice";
  const auto is_acceptable = [&](const Version& version) {
    if (!has_version) return true;
    const TargetSupport support = get_target_support(spec, version, context.gpu.arch);
    return version && version >= spec.min_version && accepts_version(version) &&
           (support == TargetSupport::supported ||
            (support == TargetSupport::not_yet_supported && spec.has_ptx_fallback));
  };
  std::vector<FileCandidate> alternatives(
      tool.candidates.begin() + (tool.candidates.empty() ? 0 : 1), tool.candidates.end());
  alternatives.append_range(tool.off_path_candidates);
  // Prefer candidates of the framework's CUDA major, then those inside the environment.
  const std::string prefix =
      context.software.target->environment ? context.software.target->environment->prefix : "";
  std::ranges::stable_sort(alternatives, {}, [&](const FileCandidate& candidate) {
    return std::pair(has_version && candidate.binary->version.major() != context.root.cuda.major(),
                     !is_inside(candidate.path, prefix));
  });
  for (const FileCandidate& candidate : alternatives) {
    if (!candidate.binary->error.empty() || !is_acceptable(candidate.binary->version)) continue;
    if (auto fix = make_compiler_selection_fix(context, tool, candidate)) {
      return finding.fixes.push_back(std::move(*fix));
    }
  }

  // Select the oldest acceptable release, in the framework's CUDA major if possible.
  const int framework_major = context.root.cuda ? context.root.cuda.major() : 12;
  const CudaRelease* oldest_acceptable = nullptr;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (release.version < Version(11, 0) || !is_acceptable(release.version)) continue;
    if (oldest_acceptable == nullptr ||
        (oldest_acceptable->version.major() < framework_major &&
         release.version.major() > oldest_acceptable->version.major())) {
      oldest_acceptable = &release;
    }
  }
  if (oldest_acceptable == nullptr) {
    return finding.fixes.push_back(
        {.summary = format_string(
             "install a {} that supports {}; none from CUDA 11 to {} is compatible here", spec.name,
             context.gpu.arch.get_sm_name(), get_cuda_table().releases.back().version.get_text())});
  }
  Version newest_acceptable = oldest_acceptable->version;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (release.version.major() == newest_acceptable.major() && is_acceptable(release.version)) {
      newest_acceptable = release.version;
    }
  }
  finding.fixes.push_back(make_install_compiler_fix(context.software, context.root, tool,
                                                    oldest_acceptable->version, newest_acceptable));
}

void add_alternative_compiler_fix(const RootContext& context, const Tool& tool, Finding& finding) {
  add_alternative_compiler_fix(context, tool, finding, [&](const Version& version) {
    return !context.machine.driver ||
           context.machine.driver.is_at_least(get_minimum_runtime_driver(version).driver);
  });
}

}  // namespace cuvet
