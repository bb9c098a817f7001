#pragma once

#include "resolve/software.hpp"
#include "solver/install_plan.hpp"

// Makes the actions that install a selected set of builds.
namespace cuvet {

struct BuildSelection {
  std::vector<SelectedPackage> selected_packages;  // the framework first
  const InstallPlan* install_plan = nullptr;
  Strings unpinned_packages;  // additional packages, at any version
  bool uses_explicit_index = false;
};

// Installs into the active environment with `installer`.
ActionList make_install_actions(const BuildSelection& selection, Installer installer);
// Replaces the build in the environment of `software`.
ActionList make_install_actions(const BuildSelection& selection, const Software& software);
// Installs into a new conda environment with the install plan's Python version.
ActionList make_new_environment_actions(const BuildSelection& selection);

}  // namespace cuvet
