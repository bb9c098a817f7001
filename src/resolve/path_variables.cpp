#include "resolve/path_variables.hpp"

#include "knowledge/frameworks.hpp"
#include "resolve/path_template.hpp"

namespace cuvet {

std::vector<PathVariable> find_dangling_paths(const ResolveContext& context) {
  const auto path_exists = [&](std::string_view path) {
    const DirectoryListing& listing =
        context.files->get_directory(join_path(context.variables->working_directory, path));
    return !listing.path.empty() || !listing.error.empty();
  };
  std::vector<PathVariable> dangling;
  for (const std::string& reference : get_framework_table().path_variables) {
    for (const SearchDirectory& expansion : PathTemplates(context).expand_templates({reference})) {
      if (path_exists(expansion.path)) continue;
      PathVariable path_variable{expansion.detail, context.variables->get_value(expansion.detail)};
      for (const std::string_view item : split_tokens(path_variable.value, ":")) {
        if (path_variable.suggested_path.empty() && item.starts_with('/') && path_exists(item)) {
          path_variable.suggested_path = item;
        }
      }
      dangling.push_back(std::move(path_variable));
    }
  }
  return dangling;
}

std::vector<PathVariable> find_list_valued_paths(const EnvironmentVariables& variables) {
  std::vector<PathVariable> list_variables;
  for (const auto& [name, value] : variables.values) {
    if (!value.contains(':') || value.contains("\\") || value.contains("$(") ||
        !contains(get_framework_table().path_variables, "${" + name + "}")) {
      continue;
    }
    const auto items = split_tokens(value, ":");
    const auto suggested_path =
        std::ranges::find_if(items, [](std::string_view item) { return item.starts_with('/'); });
    if (suggested_path != items.end()) {
      list_variables.push_back({name, value, std::string(*suggested_path)});
    }
  }
  return list_variables;
}

}  // namespace cuvet
