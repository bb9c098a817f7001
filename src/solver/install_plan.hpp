#pragma once

#include "solver/solver.hpp"

namespace cuvet {

// The packages that a recipe would install. It shares ownership of everything that it points to.
struct InstallPlan {
  CatalogueView catalogue;
  std::shared_ptr<const Recipe> recipe;
  const SystemComponents* image = nullptr;  // null if the recipe has no catalogued image
  Version python;
  std::vector<SelectedPackage> selected_packages;
  // No NVIDIA component exists beyond `selected_packages`, `image` and the recipe's system
  // packages.
  bool is_self_contained = false;
  std::vector<Unchecked> unchecked;
  std::shared_ptr<const std::vector<PackageRequest>> image_requests;

  [[nodiscard]] static bool is_preinstalled(const SelectedPackage& selection) {
    return selection.request->step.origin == RequestOrigin::base_image;
  }
};

// Omits packages that cannot be installed, and lists them in `unchecked`.
InstallPlan solve_recipe(const CatalogueView& catalogue,
                         const std::shared_ptr<const Recipe>& recipe);
// Returns nullopt if the requests of any command conflict.
std::optional<InstallPlan> solve_recipe_strictly(const CatalogueView& catalogue,
                                                 const std::shared_ptr<const Recipe>& recipe);

}  // namespace cuvet
