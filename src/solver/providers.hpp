#pragma once

#include "solver/install_plan.hpp"

namespace cuvet {

// A package or image of an install plan that provides CUDA libraries, cuDNN or compilers.
struct ComponentProvider {
  ComponentSet components;
  Version cuda;
  Version cudnn;
  std::string cudnn_targets;
  Evidence origin;
};

// The providers that the framework `selection` can use, in its search order. If `selection` is
// null, all providers that are not frameworks.
std::vector<ComponentProvider> find_providers(const InstallPlan& plan,
                                              const SelectedPackage* selection);

// The latest CUDA release whose libraries have the same sonames as those of `cuda`.
Version get_latest_compatible_cuda(const Version& cuda);

}  // namespace cuvet
