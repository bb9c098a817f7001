#include "targets/python_environment.hpp"

#include "support/path.hpp"
#include "targets/activation_script.hpp"
#include "targets/conda_packages.hpp"
#include "targets/python_path.hpp"
#include "targets/unrecorded_modules.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_python_prefix = "python";

// "python3.11" or, free-threaded, "python3.13t"
bool is_versioned_python_name(const std::string& name) {
  return is_interpreter_name(name) && Version(name.substr(k_python_prefix.size())).size() == 2;
}

std::string get_config_value(std::string_view config, std::string_view key) {
  for (const std::string_view line : split(config, "\r\n")) {
    const size_t equals_index = line.find('=');
    if (equals_index != std::string_view::npos &&
        to_lowercase(trim(line.substr(0, equals_index))) == key) {
      return std::string(trim(line.substr(equals_index + 1)));
    }
  }
  return "";
}

std::string find_interpreter(const FileTree& tree, const std::string& prefix) {
  for (const char* name : {"bin/python", "bin/python3"}) {
    if (tree.has_type(FileType::regular, join_path(prefix, name))) return join_path(prefix, name);
  }
  return "";
}

// Returns the names of the `prefix`/lib/pythonX.Y directories, newest version first.
Strings list_python_directories(const FileTree& tree, const std::string& prefix) {
  Strings names;
  for (const DirectoryEntry& entry : tree.list_directory(join_path(prefix, "lib"))) {
    // In conda, lib/python3.1 is a symlink to lib/python3.10.
    if (entry.type == FileType::directory && is_versioned_python_name(entry.name)) {
      names.push_back(entry.name);
    }
  }
  std::ranges::sort(names, std::greater(),
                    [](const auto& name) { return Version(name.substr(k_python_prefix.size())); });
  return names;
}

std::string select_python_directory(const FileTree& tree, const PythonEnvironment& environment) {
  const Strings python_directories = list_python_directories(tree, environment.prefix);
  std::string interpreter_name =
      environment.interpreter.empty()
          ? ""
          : get_file_name(tree.get_real_path(environment.interpreter).value_or(""));
  if (is_versioned_python_name(interpreter_name) &&
      (python_directories.empty() || contains(python_directories, interpreter_name))) {
    return interpreter_name;
  }
  return python_directories.empty() ? "" : python_directories.front();
}

Strings get_site_directories(const std::string& prefix, const std::string& python_name) {
  Strings directories;
  const auto add_directory = [&](const std::string& base, const std::string& relative_path) {
    directories.push_back(join_path(base, relative_path));
  };
  if (prefix == "/usr") {
    // Distributions separate pip's packages from system packages.
    add_directory("/usr/local", "lib/" + python_name + "/dist-packages");
    add_directory("/usr/local", "lib64/" + python_name + "/site-packages");
    add_directory("/usr/local", "lib/" + python_name + "/site-packages");
    if (python_name.starts_with("python3")) add_directory(prefix, "lib/python3/dist-packages");
    add_directory(prefix, "lib/" + python_name + "/dist-packages");
  }
  add_directory(prefix, "lib64/" + python_name + "/site-packages");
  add_directory(prefix, "lib/" + python_name + "/site-packages");
  return directories;
}

Strings get_user_site_directories(const EnvironmentVariables& variables,
                                  const std::string& python_name) {
  if (!variables.get_value("PYTHONNOUSERSITE").empty()) return {};
  std::string base = variables.get_value("PYTHONUSERBASE");
  if (base.empty() && !variables.get_value("HOME").empty()) {
    base = join_path(variables.get_value("HOME"), ".local");
  }
  if (base.empty()) return {};
  return {join_path(join_path(variables.working_directory, base),
                    "lib/" + python_name + "/site-packages")};
}

Strings collect_site_directories(const FileTree& tree, const PythonEnvironment& environment,
                                 const std::string& python_name,
                                 const EnvironmentVariables& variables) {
  Strings directories;
  std::string base = environment.prefix;
  if (environment.kind == PythonEnvironment::Kind::venv) {
    directories.append_range(get_site_directories(environment.prefix, python_name));
    const std::string config =
        tree.read_text(join_path(environment.prefix, "pyvenv.cfg")).value_or("");
    if (to_lowercase(get_config_value(config, "include-system-site-packages")) != "true") {
      return directories;
    }
    base = get_parent_path(get_config_value(config, "home"));
  }
  directories.append_range(get_user_site_directories(variables, python_name));
  directories.append_range(get_site_directories(base, python_name));
  return directories;
}

void read_activation_scripts(const FileTree& tree, PythonEnvironment& environment,
                             std::vector<Unchecked>& unchecked) {
  const bool is_conda = environment.kind == PythonEnvironment::Kind::conda;
  Strings scripts;
  if (environment.kind == PythonEnvironment::Kind::venv) {
    scripts.push_back(join_path(environment.prefix, "bin/activate"));
  }
  if (is_conda) {
    environment.activation_assignments = read_conda_variables(tree, environment.prefix);
    const std::string directory = join_path(environment.prefix, "etc/conda/activate.d");
    for (const DirectoryEntry& entry : tree.list_directory(directory)) {
      if (entry.name.ends_with(".sh")) scripts.push_back(join_path(directory, entry.name));
    }
  }
  for (const std::string& script : scripts) {
    try {
      for (VariableAssignment& assignment :
           read_assignments(tree.read_text(script).value_or(""), script)) {
        // Skip the standard venv assignments: their effect is known, and they are hard to parse.
        const bool is_standard_assignment =
            assignment.name == "VIRTUAL_ENV" ||
            (assignment.name == "PATH" &&
             matches_glob("\"$VIRTUAL_ENV/*:$PATH\"", assignment.value));
        if (!is_standard_assignment) {
          environment.activation_assignments.push_back(std::move(assignment));
        }
      }
    } catch (const ReadError& error) {
      unchecked.push_back({script, error.what()});
    }
  }
}

// A Python record does not always say that conda installed the package, so conda's record replaces
// any duplicate.
void add_conda_packages(const FileTree& tree, PythonEnvironment& environment) {
  for (Package& package : read_conda_packages(tree, environment.prefix)) {
    std::erase_if(environment.packages, [&](const Package& other) {
      return other.name == package.name && other.get_version() == package.get_version() &&
             is_inside(other.site_directory, environment.prefix);
    });
    environment.packages.push_back(std::move(package));
  }
}

PythonEnvironment::Kind detect_environment_kind(const FileTree& tree, const std::string& prefix) {
  if (tree.has_type(FileType::regular, join_path(prefix, "pyvenv.cfg"))) {
    return PythonEnvironment::Kind::venv;
  }
  if (tree.has_type(FileType::directory, join_path(prefix, "conda-meta"))) {
    return PythonEnvironment::Kind::conda;
  }
  // virtualenv wrote no pyvenv.cfg before version 20.
  if (tree.has_type(FileType::regular, join_path(prefix, "bin/activate_this.py"))) {
    return PythonEnvironment::Kind::venv;
  }
  return PythonEnvironment::Kind::plain;
}

}  // namespace

bool is_interpreter_name(const std::string& name) {
  return name.starts_with(k_python_prefix) &&
         name.find_first_not_of("0123456789.tm", k_python_prefix.size()) == std::string::npos;
}

bool is_environment_prefix(const FileTree& tree, const std::string& directory) {
  if (detect_environment_kind(tree, directory) != PythonEnvironment::Kind::plain) return true;
  const Strings python_names = list_python_directories(tree, directory);
  return std::ranges::any_of(python_names, [&](const std::string& python_name) {
    return tree.has_type(FileType::directory,
                         join_path(directory, "lib/" + python_name + "/site-packages")) ||
           !find_interpreter(tree, directory).empty();
  });
}

EnvironmentLocation locate_by_interpreter(const FileTree& tree, const std::string& interpreter) {
  const auto get_prefix = [&](const std::string& program) {
    return get_parent_path(tree.get_real_path(get_parent_path(program)).value_or("/"));
  };
  // A venv's interpreter is a symlink; the location of the symlink determines the prefix.
  const std::string link_prefix = get_prefix(interpreter);
  if (detect_environment_kind(tree, link_prefix) == PythonEnvironment::Kind::venv) {
    return {link_prefix, interpreter};
  }
  return {get_prefix(tree.get_real_path(interpreter).value_or(interpreter)), interpreter};
}

PythonEnvironment read_environment(const FileTree& tree, const EnvironmentLocation& location,
                                   const EnvironmentVariables& variables,
                                   std::vector<Unchecked>& unchecked) {
  PythonEnvironment environment{.prefix = location.prefix, .interpreter = location.interpreter};
  try {
    if (!location.site_directory.empty()) {
      add_to_search_path(tree, location.site_directory, true, environment, unchecked);
      add_unrecorded_modules(tree, environment);
      return environment;
    }
    environment.kind = detect_environment_kind(tree, location.prefix);
    if (environment.interpreter.empty()) {
      environment.interpreter = find_interpreter(tree, location.prefix);
    }
    const std::string python_name = select_python_directory(tree, environment);
    if (!python_name.empty()) {
      environment.python = Version(python_name.substr(k_python_prefix.size()));
      const std::string python_path = variables.get_value("PYTHONPATH");
      for (const std::string_view directory : split_tokens(python_path, ":")) {
        add_to_search_path(tree, join_path(variables.working_directory, directory), false,
                           environment, unchecked);
      }
      for (const std::string& site_directory :
           collect_site_directories(tree, environment, python_name, variables)) {
        add_to_search_path(tree, site_directory, true, environment, unchecked);
      }
    }
    if (environment.kind == PythonEnvironment::Kind::conda) add_conda_packages(tree, environment);
    read_activation_scripts(tree, environment, unchecked);
    add_unrecorded_modules(tree, environment);
  } catch (const ReadError& error) {
    unchecked.push_back(
        {location.site_directory.empty() ? location.prefix : location.site_directory,
         error.what()});
  }
  return environment;
}

}  // namespace cuvet
