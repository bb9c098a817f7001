#include "analysis/link_errors.hpp"
#include "fixes/install.hpp"
#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

using MissingLibraries = std::vector<const MissingLibrary*>;

std::string format_library_search(const MissingLibrary& missing) {
  Strings search_sources;
  for (const SearchDirectory& search_directory : missing.searched_directories) {
    if (search_directory.search_method != SearchMethod::application) {
      append_unique(search_sources,
                    search_directory.search_method == SearchMethod::default_directory
                        ? "the default directories"
                        : search_directory.format_reason());
    }
  }
  return "searched " + format_list(search_sources);
}

void add_missing_library_evidence(const RootContext& context, const MissingLibraries& missing,
                                  Finding& finding) {
  if (!missing.front()->searched_directories.empty()) {
    append_unique(finding.evidence, {context.locate_file(missing.front()->needed_by),
                                     format_library_search(*missing.front())});
  }
  for (const MissingLibrary* item : missing) {
    std::string text = "not found";
    if (!item->off_path_files.empty()) {
      text = "is in " + context.format_path(get_parent_path(item->off_path_files.front())) +
             ", which is not searched";
    } else if (!item->other_versions.empty()) {
      text += "; there is only " + context.format_path(item->other_versions.front());
    }
    append_unique(finding.evidence, {Location::from_file(item->name), text});
  }
}

void add_missing_library_fixes(const RootContext& context, const MissingLibraries& missing,
                               Finding& finding) {
  Strings directories;
  MissingLibraries not_installed;
  for (const MissingLibrary* item : missing) {
    if (item->off_path_files.empty()) {
      not_installed.push_back(item);
    } else {
      append_unique(directories, get_parent_path(item->off_path_files.front()));
    }
  }
  if (not_installed.empty()) {
    finding.fixes.push_back(make_prepend_directories_fix(
        "put the installed libraries on the search path", "LD_LIBRARY_PATH", directories));
    return;
  }
  MissingLibraries nvidia_libraries;
  std::ranges::copy_if(missing, std::back_inserter(nvidia_libraries),
                       [](const auto* item) { return find_nvidia_library(item->name) != nullptr; });
  auto fix = nvidia_libraries.empty()
                 ? std::nullopt
                 : make_install_libraries_fix(context.software, context.root, nvidia_libraries);
  const Framework* framework = find_framework_by_library(not_installed.front()->name);
  if (fix) {
    finding.fixes.push_back(std::move(*fix));
  } else if (framework != nullptr) {
    finding.fixes.push_back(
        {.summary = "install " + framework->name + " in full",
         .actions = {make_pip_install(context.software, {framework->packages.front()},
                                      {"--force-reinstall"})}});
  } else {
    finding.fixes.push_back(
        {.summary = "find the package that has it",
         .caveats = {"on Debian or Ubuntu:"},
         .actions = {RunCommand{"apt-file search " + shell_quote(not_installed.front()->name)}}});
  }
}

// Reports `missing` as unchecked and returns true if it may be found at run time.
bool report_if_undecidable(const RootContext& context, const MissingLibrary& missing) {
  const Framework* framework = find_framework_by_library(missing.name);
  if (framework != nullptr && context.root.kind == Root::Kind::library &&
      !context.software.target->environment) {
    context.add_unchecked(
        {missing.name,
         format_string("{} supplies it; check the environment to see whether they are compatible",
                       framework->name),
         false});
    return true;
  }
  const std::string* script = find_map_value(context.get_variables().uncertain, "LD_LIBRARY_PATH");
  if (script == nullptr) return false;
  context.report_unchecked(
      missing.name,
      format_string("not found, but {} sets LD_LIBRARY_PATH to a value known only at run time",
                    context.format_path(*script)),
      missing.feature);
  return true;
}

void report_required_preload_call(const RootContext& context) {
  if (context.root.required_preload_call.empty()) return;
  context.report_finding(
      {.rule_id = RuleId::library_missing,
       .severity = Severity::note,
       .summary = format_string("{} finds its CUDA libraries only after `{}`", context.root.name,
                                context.root.required_preload_call),
       .evidence = {{context.locate_file(context.root.path),
                     "the libraries are in NVIDIA's wheels, which it does not search"}},
       .symptoms = {context.root.framework->missing_symptom},
       .fixes = {{.summary = format_string(
                      "make sure that your program runs `{}` before it first uses the GPU",
                      context.root.required_preload_call)}},
       .deduplication_key = context.root.required_preload_call},
      "");
}

}  // namespace

void check_library_missing(const RootContext& context) {
  report_required_preload_call(context);
  std::map<std::string, MissingLibraries> missing_by_feature;
  for (const MissingLibrary& missing : context.root.missing_libraries) {
    const bool is_missing_from_base =
        context.root.base && std::ranges::contains(context.root.base->missing_libraries,
                                                   missing.name, &MissingLibrary::name);
    if (is_missing_from_base && context.software.target->files.empty()) continue;
    if (!is_for_another_cuda(context.root, missing.name) &&
        !report_if_undecidable(context, missing)) {
      missing_by_feature[missing.feature].push_back(&missing);
    }
  }
  // If required libraries are missing, merge the optional ones into that finding: one fix covers
  // both.
  if (missing_by_feature.contains("")) {
    for (auto entry = std::next(missing_by_feature.begin()); entry != missing_by_feature.end();
         entry = missing_by_feature.erase(entry)) {
      missing_by_feature[""].insert(missing_by_feature[""].end(), entry->second.begin(),
                                    entry->second.end());
    }
  }
  for (const auto& [feature, missing] : missing_by_feature) {
    Strings names;
    for (const MissingLibrary* item : missing) append_unique(names, item->name);
    const bool has_framework_symptom =
        context.root.framework != nullptr && !context.root.framework->missing_symptom.empty();
    Finding finding{
        .rule_id = RuleId::library_missing,
        .summary = format_string("{} cannot find {}", context.root.name, format_list(names, 3)),
        .symptoms = {has_framework_symptom
                         ? context.root.framework->missing_symptom
                         : names.front() +
                               ": cannot open shared object file: No such file or directory"},
        .deduplication_key = context.root.kind == Root::Kind::library ? names.front() : ""};
    add_missing_library_evidence(context, missing, finding);
    add_missing_library_fixes(context, missing, finding);
    context.report_finding(std::move(finding), feature);
  }
}

void check_libcuda_missing(const NodeContext& context) {
  const DriverFile* file = context.find_off_path_libcuda();
  if (file == nullptr || context.execution_context.is_wsl || !context.has_hardware() ||
      !context.is_libcuda_missing()) {
    return;
  }
  context.report_finding(
      {.rule_id = RuleId::library_missing,
       .summary = "the driver's libcuda.so.1 is installed, but on no search path",
       .evidence = {{Location::from_file(file->path), "is the host's driver library"}},
       .symptoms = {"Found no NVIDIA driver on your system"},
       .fixes = {make_prepend_directories_fix("put its directory on the library path",
                                              "LD_LIBRARY_PATH", {get_parent_path(file->path)})},
       .deduplication_key = file->name});
}

}  // namespace cuvet
