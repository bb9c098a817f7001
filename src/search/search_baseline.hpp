#pragma once

#include "resolve/software.hpp"
#include "solver/install_plan.hpp"

namespace cuvet {

// The starting point of a build search: one family of roots (installed, logged or planned),
// expressed as a recipe into which another build can be substituted.
struct SearchBaseline {
  const Software* software = nullptr;
  const Root* root = nullptr;  // the framework, or the toolkit
  const FrameworkFamily* family = nullptr;
  Recipe original_recipe;
  Recipe base_recipe;  // `original_recipe` without the family's packages
  Version python;
  Installer installer = Installer::pip;
  bool is_preinstalled = false;
  std::vector<Requirement> companions;  // each pinned to its current version
  Strings unknown_extensions;           // built against this build, and not in the catalogue
};

// Returns nullopt if the catalogue has no alternative builds for `family`. The result points
// into `software`.
std::optional<SearchBaseline> make_search_baseline(const Software& software,
                                                   const FamilyId& family);

}  // namespace cuvet
