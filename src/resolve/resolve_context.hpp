#pragma once

#include "facts/environment_variables.hpp"
#include "facts/inventory.hpp"
#include "facts/target.hpp"
#include "loader/process.hpp"

namespace cuvet {

// The inputs of resolution. The pointers are non-owning and not null.
struct ResolveContext {
  FileIndex* files;
  const Target* target;
  const EnvironmentVariables* variables;

  [[nodiscard]] const PythonEnvironment& get_environment() const;
  [[nodiscard]] std::string get_conda_prefix() const;
  // The directory on Python's search path that provides `module`, or "".
  [[nodiscard]] std::string find_module_directory(const std::string& module) const;
  // The environment's Python interpreter, before any import.
  [[nodiscard]] ProcessModel make_python_process(Cpu cpu) const;
  // Directories that may contain a library that is not on the search path.
  [[nodiscard]] Strings list_likely_library_directories() const;
  [[nodiscard]] Strings list_likely_toolkits() const;
  // Every directory that contains a library of an installed package.
  [[nodiscard]] Strings list_package_library_directories() const;
};

// Wraps `directories` as search directories that the application, not the loader, uses for
// `reason`.
std::vector<SearchDirectory> make_extra_directories(const Strings& directories,
                                                    const std::string& reason);

}  // namespace cuvet
