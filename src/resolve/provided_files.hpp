#pragma once

#include "resolve/software_spec.hpp"
#include "solver/providers.hpp"

// Adds to a `RootSpec` the NVIDIA libraries and compilers that it gets from the packages and the
// image of an install plan, or records them as missing.
namespace cuvet {

using ComponentProviders = std::vector<ComponentProvider>;

// The first provider of `component` whose CUDA release is known, or null.
const ComponentProvider* find_first_provider(const ComponentProviders& providers,
                                             Component component);

// The location of `item`, which the recipe line `origin` installs.
Location locate_installed_item(const Evidence& origin, std::string item);

// `stems` are toolkit libraries, such as libcublas.
void add_toolkit_libraries(RootSpec& root, const ComponentProviders& providers,
                           const Strings& stems);
void add_cudnn_library(RootSpec& root, const ComponentProviders& providers);
// Adds everything that the GPU build `selection` of a framework uses.
void add_framework_components(RootSpec& root, const InstallPlan& plan,
                              const SelectedPackage& selection);

}  // namespace cuvet
