#pragma once

#include <optional>

#include "facts/environment_variables.hpp"
#include "facts/target.hpp"
#include "files/file_tree.hpp"

namespace cuvet {

// The location of a Python environment. Any field may be empty.
struct EnvironmentLocation {
  std::string prefix;
  std::string interpreter;
  std::string site_directory;  // packages without an interpreter, as from `pip --target`
};

// Whether `directory` is the prefix of a venv, a conda environment or a Python installation.
bool is_environment_prefix(const FileTree& tree, const std::string& directory);
bool is_interpreter_name(const std::string& name);
EnvironmentLocation locate_by_interpreter(const FileTree& tree, const std::string& interpreter);

// Models Python's startup without running it. Appends read errors to `unchecked`.
PythonEnvironment read_environment(const FileTree& tree, const EnvironmentLocation& location,
                                   const EnvironmentVariables& variables,
                                   std::vector<Unchecked>& unchecked);

}  // namespace cuvet
