#pragma once

#include <span>

#include "facts/recipe.hpp"
#include "knowledge/catalogue.hpp"

// Predicts which catalogue builds an installer would select.
namespace cuvet {

// Points into the catalogue and the requests, which an `InstallPlan` owns.
struct SelectedPackage {
  const Build* build = nullptr;
  const PackageRequest* request = nullptr;  // the request that caused the selection
  bool is_direct = false;                   // named by `request`, not a transitive dependency
  bool is_pinned = false;                   // a later release would not change the selection
  Strings extras;
};

// Returns null if `package` is not selected. `ecosystem` is ignored for frameworks.
const SelectedPackage* find_selected_package(const std::vector<SelectedPackage>& selected_packages,
                                             const std::string& package,
                                             Ecosystem ecosystem = Ecosystem::pip);

// The builds that satisfy `request` on `python`, ignoring other requests, in order of preference.
std::vector<const Build*> get_candidate_builds(const CatalogueView& catalogue,
                                               const PackageRequest& request,
                                               const Version& python);

// The packages installed after one command with `requests`, or nullopt if the requests conflict.
std::optional<std::vector<SelectedPackage>> solve_requests(
    const CatalogueView& catalogue, std::span<const PackageRequest* const> requests,
    const std::vector<SelectedPackage>& installed, const Version& python);

}  // namespace cuvet
