#include "resolve/path_template.hpp"

#include "knowledge/frameworks.hpp"

namespace cuvet {

PathTemplates::PathTemplates(const ResolveContext& context) : context_(&context) {
  placeholders_["path"] = context.get_environment().search_path;
  define_placeholder("conda", context.get_conda_prefix());
}

void PathTemplates::define_placeholder(const std::string& name, const std::string& value) {
  placeholders_[name] = value.empty() ? Strings() : Strings{value};
}

Strings PathTemplates::get_placeholder_values(const std::string& name) const {
  if (name.starts_with("module:")) {
    const std::string directory = context_->find_module_directory(name.substr(7));
    return directory.empty() ? Strings() : Strings{directory};
  }
  const Strings* values = find_map_value(placeholders_, name);
  return values == nullptr ? Strings() : *values;
}

// `reference` is NAME, A|B for the first that is set, or NAME#--flag= for the value of that flag in
// NAME. Sets `name` to the variable that was read.
Strings PathTemplates::get_variable_values(std::string_view reference, std::string& name) const {
  const size_t hash_offset = std::min(reference.find('#'), reference.size());
  std::string value;
  for (const std::string_view alternative : split(reference.substr(0, hash_offset), "|")) {
    if (!value.empty()) break;
    name = alternative;
    value = context_->variables->get_value(alternative);
  }
  std::vector<std::string_view> items =
      name == "PATH" ? split_tokens(value, ":") : split_tokens(value, "\n");
  if (hash_offset < reference.size()) {
    const std::string_view flag = reference.substr(hash_offset + 1);
    items.clear();
    for (const std::string_view argument : split_tokens(value)) {
      if (argument.starts_with(flag)) items = {trim(argument.substr(flag.size()), "'\"")};
    }
  }
  Strings values;
  for (const std::string_view item : items) {
    values.push_back(join_path(context_->variables->working_directory, item));
  }
  return values;
}

// Text from files or variables is in `expanded_prefix`, which is never searched for placeholders.
void PathTemplates::expand_into(const std::string& expanded_prefix, std::string_view remaining,
                                const std::string& variable,
                                std::vector<SearchDirectory>& expansions) const {
  const size_t open_brace = remaining.find('{');
  if (open_brace == std::string_view::npos) {
    for (std::string& path :
         context_->files->expand_glob(expanded_prefix + std::string(remaining))) {
      expansions.push_back(
          {std::move(path),
           variable.empty() ? SearchMethod::default_directory : SearchMethod::variable, variable});
    }
    return;
  }
  const size_t close_brace = remaining.find('}', open_brace);
  if (close_brace == std::string_view::npos) return;
  const std::string name(remaining.substr(open_brace + 1, close_brace - open_brace - 1));
  const std::string_view suffix = remaining.substr(close_brace + 1);
  const bool is_variable = open_brace > 0 && remaining[open_brace - 1] == '$';
  const std::string prefix =
      expanded_prefix + std::string(remaining.substr(0, is_variable ? open_brace - 1 : open_brace));

  if (const Strings* templates =
          is_variable ? nullptr : find_map_value(get_framework_table().search_paths, name)) {
    for (const std::string& item : *templates) {
      expand_into(prefix, item + std::string(suffix), variable, expansions);
    }
    return;
  }
  if (const Strings* templates =
          is_variable ? nullptr
                      : find_map_value(get_framework_table().first_existing_paths, name)) {
    for (const SearchDirectory& expansion : expand_templates(*templates)) {
      if (!context_->files->get_directory(expansion.path).path.empty()) {
        return expand_into(prefix + expansion.path, suffix, expansion.detail, expansions);
      }
    }
    return;
  }
  std::string source_variable = variable;
  for (const std::string& value :
       is_variable ? get_variable_values(name, source_variable) : get_placeholder_values(name)) {
    expand_into(prefix + value, suffix, source_variable, expansions);
  }
}

std::vector<SearchDirectory> PathTemplates::expand_templates(const Strings& templates) const {
  std::vector<SearchDirectory> expansions;
  for (const std::string& item : templates) expand_into("", item, "", expansions);
  return expansions;
}

Strings PathTemplates::expand_paths(const Strings& templates) const {
  Strings paths;
  for (const SearchDirectory& expansion : expand_templates(templates)) {
    append_unique(paths, expansion.path);
  }
  return paths;
}

}  // namespace cuvet
