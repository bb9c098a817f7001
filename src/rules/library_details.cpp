#include "rules/library_details.hpp"

#include "fixes/variables.hpp"
#include "support/format.hpp"

namespace cuvet {

void add_wrong_library_details(const RootContext& context, const LoadedObject& loaded,
                               const FileCandidate* alternative, const std::string& defect,
                               Finding& finding) {
  const auto format_version_prefix = [](const Binary& binary) {
    return binary.version ? binary.version.get_text() + "; " : "";
  };
  const SearchDirectory& search_directory = loaded.file.directory;
  finding.evidence.push_back(
      {context.locate_file(loaded.file.path),
       format_string("{}{}; loaded by {}", format_version_prefix(loaded.get_binary()), defect,
                     search_directory.format_reason())});
  if (alternative == nullptr) return;
  finding.evidence.push_back(
      {context.locate_file(alternative->path),
       format_version_prefix(*alternative->binary) + "compatible; shadowed"});
  if (search_directory.search_method == SearchMethod::variable) {
    finding.fixes.push_back(make_remove_directory_fix(
        "remove the directory with the wrong copy from the search path", search_directory.detail,
        search_directory.path, context.get_variables()));
  }
  if (search_directory.detail == "LD_PRELOAD") {
    finding.fixes.push_back(
        make_unset_variable_fix("stop preloading the wrong copy", search_directory.detail));
  } else if (search_directory.search_method == SearchMethod::rpath ||
             is_system_library(loaded.get_binary().get_name())) {
    const std::string preloaded = context.get_variables().get_value("LD_PRELOAD");
    finding.fixes.push_back(
        make_set_variable_fix("load the right copy first", "LD_PRELOAD",
                              std::string(trim(alternative->path + " " + preloaded))));
  } else {
    finding.fixes.push_back(make_prepend_directories_fix(
        "put the right copy first", "LD_LIBRARY_PATH", {get_parent_path(alternative->path)}));
  }
}

}  // namespace cuvet
