#pragma once

#include "resolve/resolve_context.hpp"
#include "resolve/root.hpp"

// The driver's libraries are found in two steps, because software and machine can be read
// separately: first on the software's search paths, then on the machine's.
namespace cuvet {

struct DriverSearch {
  std::string root_name;  // empty for the search of any program that the shell starts
  std::string feature;
  bool opens_driver_link = false;  // opens libcuda.so before libcuda.so.1
  std::vector<DriverFile> files;   // found before ld.so.cache, in search order
};

// Returns the search for the shell, then one for each of `roots` that loads the driver.
std::vector<DriverSearch> make_driver_searches(const ResolveContext& context,
                                               const std::vector<Root>& roots);

// All driver libraries on the shell's search path, in system directories, and in the directories
// where container runtimes install them.
std::vector<DriverFile> find_driver_files(FileIndex& files,
                                          const EnvironmentVariables& shell_variables);

}  // namespace cuvet
