#include "search/search_baseline.hpp"

namespace cuvet {
namespace {

bool is_companion(const std::string& package, const FrameworkFamily& family) {
  const Framework* framework = find_framework_by_package(package);
  return framework != nullptr && framework->extends == family.module;
}

// Whether `request` is for one of the family's packages, or an NVIDIA package pinned with them.
bool is_replaced_with_family(const PackageRequest& request, const SearchBaseline& baseline) {
  const std::string& name = request.requirement.name;
  const Framework* framework = find_framework_by_package(name);
  if (framework == nullptr) return request.is_conda() == baseline.root->from_conda;
  return framework == baseline.root->framework || !framework->secondary_feature.empty() ||
         (is_companion(name, *baseline.family) &&
          baseline.software->catalogue.contains(name, Ecosystem::pip));
}

void populate_from_recipe(SearchBaseline& baseline) {
  const InstallPlan& plan = *baseline.software->install_plan;
  baseline.original_recipe = *baseline.software->target->recipe;
  // A fix must not rely on components that are not known to be on the system.
  baseline.original_recipe.is_self_contained =
      plan.is_self_contained || !baseline.original_recipe.image;
  baseline.base_recipe = baseline.original_recipe;
  baseline.python =
      baseline.original_recipe.python || baseline.original_recipe.image ? plan.python : Version();
  if (baseline.family == nullptr) return;
  std::erase_if(baseline.base_recipe.package_requests, [&](const PackageRequest& request) {
    return is_replaced_with_family(request, baseline);
  });
  for (const SelectedPackage& selected : plan.selected_packages) {
    const Build& build = *selected.build;
    if (build.framework == baseline.root->framework) {
      baseline.installer = selected.request->installer;
      baseline.is_preinstalled = InstallPlan::is_preinstalled(selected);
    }
    if (selected.is_direct && is_companion(build.package, *baseline.family)) {
      baseline.companions.push_back(parse_requirement(build.package + "==" + build.version_text));
    }
  }
  for (const PackageRequest& request : baseline.base_recipe.package_requests) {
    if (is_companion(request.requirement.name, *baseline.family)) {
      append_unique(baseline.unknown_extensions, request.requirement.name);
    }
  }
}

void populate_from_environment(SearchBaseline& baseline) {
  const CatalogueView& catalogue = baseline.software->catalogue;
  const PythonEnvironment& environment = *baseline.software->target->environment;
  baseline.python = environment.python.get_major_minor();
  baseline.base_recipe = {.is_self_contained = true, .python = baseline.python};
  baseline.installer = baseline.root->from_conda ? Installer::conda : Installer::pip;
  for (const Package& package : environment.packages) {
    const bool is_duplicate =
        std::ranges::contains(baseline.companions, package.name, &Requirement::name);
    if (!is_duplicate && is_companion(package.name, *baseline.family) &&
        catalogue.contains(package.name, Ecosystem::pip)) {
      baseline.companions.push_back(
          parse_requirement(package.name + "==" + package.get_version().get_text()));
    }
  }
  for (const Root& root : baseline.software->roots) {
    if (root.package == nullptr || &root == baseline.root) continue;
    const bool is_in_catalogue = catalogue.contains(root.package->name, Ecosystem::pip);
    if (root.family == baseline.root->family && !is_in_catalogue) {
      append_unique(baseline.unknown_extensions, root.package->name);
    }
    // Other frameworks share NVIDIA's wheels with this one.
    if (root.family != baseline.root->family && is_in_catalogue && !root.from_conda && !root.base) {
      baseline.base_recipe.package_requests.push_back(
          {.requirement = parse_requirement(root.package->name + "==" + root.version.get_text()),
           .step = {.index = static_cast<int>(baseline.base_recipe.package_requests.size())}});
    }
  }
  baseline.original_recipe = baseline.base_recipe;
}

}  // namespace

std::optional<SearchBaseline> make_search_baseline(const Software& software,
                                                   const FamilyId& family) {
  const auto root = std::ranges::find(software.roots, family.key, &Root::get_key);
  if (root == software.roots.end()) return std::nullopt;
  SearchBaseline baseline{
      .software = &software,
      .root = &*root,
      .family = root->framework == nullptr ? nullptr : find_family(root->framework->module)};
  if (software.install_plan &&
      (baseline.family != nullptr || software.install_plan->image != nullptr)) {
    populate_from_recipe(baseline);
  } else if (baseline.family != nullptr && software.target->environment) {
    populate_from_environment(baseline);
  } else {
    return std::nullopt;
  }
  return baseline;
}

}  // namespace cuvet
