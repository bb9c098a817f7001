#include "targets/target.hpp"

#include "knowledge/frameworks.hpp"
#include "recipes/recipe.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "targets/directory_scan.hpp"
#include "targets/python_environment.hpp"

namespace cuvet {
namespace {

// pyenv's python is a shim script that selects a version from PYENV_VERSION or the nearest
// .python-version. Returns `program` unchanged if it is not a shim.
std::string resolve_pyenv_shim(const FileTree& tree, const std::string& program,
                               const EnvironmentVariables& variables) {
  if (get_file_name(get_parent_path(program)) != "shims") return program;
  const std::string pyenv_root = get_parent_path(get_parent_path(program));
  std::optional<std::string> selected_versions;
  if (!variables.get_value("PYENV_VERSION").empty()) {
    selected_versions = variables.get_value("PYENV_VERSION");
  }
  for (std::string directory = variables.working_directory; !selected_versions && directory != "/";
       directory = get_parent_path(directory)) {
    selected_versions = tree.read_text(join_path(directory, ".python-version"));
  }
  if (!selected_versions) selected_versions = tree.read_text(join_path(pyenv_root, "version"));
  const std::string versions = selected_versions.value_or("");
  for (const std::string_view version : split_tokens(versions, ": \r\n")) {
    std::string interpreter =
        format_string("{}/versions/{}/bin/{}", pyenv_root, version, get_file_name(program));
    if (tree.has_type(FileType::regular, interpreter)) return interpreter;
  }
  return join_path("/usr/bin", get_file_name(program));
}

bool contains_python_packages(const FileTree& tree, const std::string& directory) {
  return std::ranges::any_of(tree.list_directory(directory), [&](const DirectoryEntry& entry) {
    return entry.name.ends_with(".dist-info") ||
           (find_framework_by_package(entry.name) != nullptr &&
            tree.has_type(FileType::regular,
                          join_path(join_path(directory, entry.name), "__init__.py")));
  });
}

bool is_site_directory(const std::string& directory) {
  return get_file_name(directory) == "site-packages" || get_file_name(directory) == "dist-packages";
}

EnvironmentLocation locate_by_site_directory(const FileTree& tree,
                                             const std::string& site_directory) {
  const std::string prefix = get_parent_path(get_parent_path(get_parent_path(site_directory)));
  const bool has_python = is_site_directory(site_directory) &&
                          (tree.has_type(FileType::regular, join_path(prefix, "bin/python")) ||
                           tree.has_type(FileType::regular, join_path(prefix, "pyvenv.cfg")));
  return has_python ? EnvironmentLocation{.prefix = prefix}
                    : EnvironmentLocation{.site_directory = site_directory};
}

std::optional<EnvironmentLocation> locate_environment(const FileTree& tree,
                                                      const std::string& directory) {
  if (is_environment_prefix(tree, directory)) return EnvironmentLocation{.prefix = directory};
  if (is_site_directory(directory) || contains_python_packages(tree, directory)) {
    return locate_by_site_directory(tree, directory);
  }
  return std::nullopt;
}

std::optional<EnvironmentLocation> locate_project_environment(const FileTree& tree,
                                                              const std::string& directory) {
  const std::string venv_path = join_path(directory, ".venv");
  if (tree.has_type(FileType::regular, join_path(venv_path, "pyvenv.cfg"))) {
    return EnvironmentLocation{.prefix = tree.get_real_path(venv_path).value_or(venv_path)};
  }
  return std::nullopt;
}

std::optional<EnvironmentLocation> locate_enclosing_environment(const FileTree& tree,
                                                                const std::string& path) {
  for (std::string directory = get_parent_path(path); directory != "/";
       directory = get_parent_path(directory)) {
    if (is_site_directory(directory)) return locate_by_site_directory(tree, directory);
  }
  return std::nullopt;
}

// Returns the recipe of a project in which nothing is built or installed yet.
std::optional<Target> read_project_recipe(const FileTree& tree, const std::string& directory,
                                          const Strings& files, const CatalogueView& catalogue) {
  const std::string recipe = find_project_recipe(tree, directory);
  const auto is_built = [&](const std::string& file) {
    return has_binary_name(file) || tree.read_prefix(file, 4) == "\177ELF";
  };
  return recipe.empty() || std::ranges::any_of(files, is_built)
             ? std::nullopt
             : read_recipe(tree, recipe, catalogue, RecipeScope::project);
}

// Adds the extensions and executables built in the checkout that contains the environment.
void add_project_files(const FileTree& tree, Target& target) {
  DirectoryScan scan = find_binaries(tree, target.path, DirectoryScanScope::project);
  target.other_files = std::move(scan.files);
  // An unreadable directory in a checkout usually contains data, so it does not affect the verdict.
  for (const Unchecked& entry : scan.unchecked) {
    target.unchecked.push_back({entry.subject, entry.reason, false});
  }
}

Target read_target_path(const FileTree& tree, const std::string& path,
                        const EnvironmentVariables& variables, const CatalogueView& catalogue) {
  Target target{.path = path, .is_directory = tree.has_type(FileType::directory, path)};
  std::optional<EnvironmentLocation> location;
  if (target.is_directory) {
    location = locate_environment(tree, path);
    const auto project_environment =
        location ? std::nullopt : locate_project_environment(tree, path);
    if (project_environment) {
      location = project_environment;
      add_project_files(tree, target);
    }
  } else if (is_interpreter_name(get_file_name(path))) {
    location = locate_by_interpreter(tree, resolve_pyenv_shim(tree, path, variables));
  }
  if (auto recipe = location ? std::nullopt : read_recipe(tree, path, catalogue)) {
    return std::move(*recipe);
  }
  if (!location) {
    DirectoryScan scan =
        target.is_directory ? find_binaries(tree, path) : DirectoryScan{.files = {path}};
    if (auto recipe = target.is_directory ? read_project_recipe(tree, path, scan.files, catalogue)
                                          : std::nullopt) {
      return std::move(*recipe);
    }
    target.files = std::move(scan.files);
    target.unchecked = std::move(scan.unchecked);
    // A file of an installed package loads libraries from the enclosing environment.
    if (!target.files.empty()) location = locate_enclosing_environment(tree, path);
  }
  if (location) target.environment = read_environment(tree, *location, variables, target.unchecked);
  return target;
}

Target try_read_target(const FileTree& tree, const std::string& path,
                       const EnvironmentVariables& variables, const CatalogueView& catalogue) {
  try {
    return read_target_path(tree, path, variables, catalogue);
  } catch (const ReadError& error) {
    return {.path = path, .unchecked = {{path, error.what()}}};
  }
}

}  // namespace

std::string find_on_path(const FileTree& tree, const std::string& name,
                         const EnvironmentVariables& variables) {
  const std::string search_path = variables.get_value("PATH");
  for (const std::string_view directory : split_tokens(search_path, ":")) {
    std::string path = join_path(join_path(variables.working_directory, directory), name);
    if (tree.has_type(FileType::regular, path)) return path;
  }
  return "";
}

std::string resolve_argument_path(const FileTree& tree, const std::string& argument,
                                  const EnvironmentVariables& variables) {
  try {
    std::string path = join_path(variables.working_directory, argument);
    if (!argument.contains('/') && !tree.get_status(path)) {
      path = find_on_path(tree, argument, variables);
    }
    const auto status = argument.empty() || path.empty() ? std::nullopt : tree.get_status(path);
    if (!status) throw ReadError("no such file or directory");
    if (status->type == FileType::directory) {
      (void)tree.list_directory(path);
      return tree.get_real_path(path).value_or(path);
    }
    if (status->type == FileType::regular) (void)tree.open_file(path);
    // Do not resolve the last component: a venv's python is a symlink.
    return join_path(tree.get_real_path(get_parent_path(path)).value_or("/"), get_file_name(path));
  } catch (const ReadError& error) {
    throw UsageError(format_string("cannot open '{}': {}", argument, error.what()));
  }
}

Target read_target(const FileTree& tree, const std::string& argument,
                   const EnvironmentVariables& variables, const CatalogueView& catalogue) {
  return try_read_target(tree, resolve_argument_path(tree, argument, variables), variables,
                         catalogue);
}

Target read_active_environment(const FileTree& tree, const EnvironmentVariables& variables,
                               const CatalogueView& catalogue) {
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = variables.get_value(name);
    if (!prefix.empty() && tree.has_type(FileType::directory, prefix)) {
      return read_target(tree, prefix, variables, catalogue);
    }
  }
  for (const char* name : {"python", "python3"}) {
    const std::string program = find_on_path(tree, name, variables);
    if (!program.empty()) return try_read_target(tree, program, variables, catalogue);
  }
  return {.path = "this shell", .environment = PythonEnvironment()};
}

}  // namespace cuvet
