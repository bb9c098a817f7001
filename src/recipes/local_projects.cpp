#include <utility>

#include "knowledge/toml_table.hpp"
#include "recipes/installers.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

void append_requirement_lines(const TomlTable& table, const std::string& key,
                              ProjectRequirements& requirements) {
  const std::vector<SourceRange> ranges = table.get_ranges(key);
  const Strings texts = table.get_strings(key);
  for (size_t index = 0; index < texts.size(); ++index) {
    requirements.lines.push_back({{texts[index]}, ranges[index]});
  }
}

// Returns nullopt unless the [project] table statically lists the dependencies and the requested
// `extras`.
std::optional<ProjectRequirements> list_static_requirements(const SourceFile& file,
                                                            const Strings& extras) {
  const TomlTable project = TomlTable::parse(file.text, file.start).get_table("project");
  const Strings dynamic_fields = project.get_strings("dynamic");
  if (project.get_keys().empty() || contains(dynamic_fields, "dependencies") ||
      (!extras.empty() && contains(dynamic_fields, "optional-dependencies"))) {
    return std::nullopt;
  }
  ProjectRequirements requirements{file};
  append_requirement_lines(project, "dependencies", requirements);
  const TomlTable optional_dependencies = project.get_table("optional-dependencies");
  for (const std::string& extra : list_selected_extras(project, extras)) {
    append_requirement_lines(optional_dependencies, extra, requirements);
  }
  return requirements;
}

// setup.py is a program, so only a list of string literals is read.
std::optional<ProjectRequirements> list_setup_requirements(const SourceFile& file) {
  static const Regex k_install_requires_pattern(
      R"(install_requires\s*=\s*\[((?:\s|,|#.*\n|"[^"\n]*"|'[^'\n]*')*)\]\s*[,)])");
  static const Regex k_list_item_pattern(R"(#.*|"[^"\n]*"|'[^'\n]*')");
  static const Regex k_dynamic_requirement_pattern(R"(install_requires|\*\*\w|pip.{0,20}install)");
  constexpr size_t k_max_item_count = 4096;
  const std::vector<std::string_view> lists = k_install_requires_pattern.find_captures(file.text);
  if (lists.size() > 1 ||
      k_dynamic_requirement_pattern.find_captures(file.text).size() > lists.size()) {
    return std::nullopt;
  }
  ProjectRequirements requirements{file};
  if (lists.empty()) return requirements;
  SourceCursor cursor(file.text, file.start);
  for (const std::string_view item :
       k_list_item_pattern.find_captures(lists[0], k_max_item_count)) {
    if (!item.starts_with('#')) {
      requirements.lines.push_back(
          {{std::string(item.substr(1, item.size() - 2))}, cursor.find_range(item)});
    }
  }
  return requirements;
}

}  // namespace

Strings list_selected_extras(const TomlTable& project, Strings names) {
  const TomlTable optional_dependencies = project.get_table("optional-dependencies");
  const std::string project_name = normalize_package_name(project.get_string("name"));
  std::map<std::string, std::string> unvisited_extras;
  for (const std::string& key : optional_dependencies.get_keys()) {
    unvisited_extras[normalize_package_name(key)] = key;
  }
  Strings keys;
  for (size_t index = 0; index < names.size(); ++index) {
    auto entry = unvisited_extras.extract(names[index]);
    if (entry.empty()) continue;
    for (const std::string& text : optional_dependencies.get_strings(entry.mapped())) {
      const Requirement requirement = parse_requirement(text);
      if (requirement.name == project_name) names.append_range(requirement.extras);
    }
    keys.push_back(std::move(entry.mapped()));
  }
  return keys;
}

std::optional<ProjectRequirements> read_project_metadata(RecipeBuilder& builder,
                                                         const std::string& directory,
                                                         const Strings& extras, Installer installer,
                                                         const Evidence& origin) {
  std::optional<ProjectRequirements> requirements;
  bool has_dynamic_table = false;
  if (const auto project = builder.open_file(join_path(directory, "pyproject.toml"))) {
    const bool has_tool_tables =
        project->text.contains("[tool.poetry.dependencies") ||
        (installer != Installer::pip && project->text.contains("[tool.uv"));
    builder.read_source(*project, [&](const SourceFile& file) {
      if (has_tool_tables) {
        return read_pyproject(builder, file, {.extras = extras, .has_default_groups = false});
      }
      requirements = list_static_requirements(file, extras);
    });
    if (has_tool_tables || requirements) return requirements;
    has_dynamic_table = project->text.contains("[tool.setuptools.dynamic") &&
                        project->text.contains("dependencies");
  }
  const auto setup_script = builder.open_file(join_path(directory, "setup.py"));
  const auto setup_config = builder.open_file(join_path(directory, "setup.cfg"));
  if (setup_script && extras.empty() && !has_dynamic_table &&
      !(setup_config && setup_config->text.contains("install_requires"))) {
    requirements = list_setup_requirements(*setup_script);
  }
  if (!requirements) {
    builder.report_unchecked(origin, "the dependencies of that project were not read", true);
  }
  return requirements;
}

void read_local_project(RecipeBuilder& builder, const std::string& directory,
                        const Evidence& origin) {
  if (const auto project = read_project_metadata(builder, directory, {}, Installer::pip, origin)) {
    read_requirement_lines(builder, project->file, project->lines);
  }
}

}  // namespace cuvet
