#include "solver/providers.hpp"

#include <ranges>

#include "knowledge/cuda.hpp"
#include "knowledge/frameworks.hpp"

namespace cuvet {
namespace {

ComponentProvider make_provider(const SelectedPackage& selection) {
  const Release& release = *selection.build->release;
  const bool is_framework = selection.build->framework != nullptr;
  // conda-forge's builds use the newest compatible libraries.
  const bool uses_latest_libraries = is_framework && selection.build->is_on_conda_forge();
  return {release.provided_components,
          uses_latest_libraries ? get_latest_compatible_cuda(release.cuda) : release.cuda,
          release.cudnn ? release.cudnn : selection.build->version,
          is_framework ? "" : release.targets, selection.request->origin};
}

// By default, a build that declares no dependency on NVIDIA's wheels does not search them.
bool searches_nvidia_wheels(const Recipe& recipe, const Build& build) {
  const Release& release = *build.release;
  const std::string library_path = recipe.variables.get_value("LD_LIBRARY_PATH");
  return !release.extras.empty() || !release.requirements.empty() ||
         build.framework->finds_nvidia_wheels || library_path.contains("-packages") ||
         library_path.contains("$(") || library_path.contains("CUDNN");
}

void add_package_providers(const InstallPlan& plan, const SelectedPackage& selection,
                           std::vector<ComponentProvider>& providers) {
  const Framework& framework = *selection.build->framework;
  if (!selection.build->is_conda()) providers.push_back(make_provider(selection));
  for (const Ecosystem ecosystem : {Ecosystem::pip, Ecosystem::conda}) {
    for (const SelectedPackage& other : std::views::reverse(plan.selected_packages)) {
      if (other.build->framework != nullptr || other.build->get_ecosystem() != ecosystem) continue;
      if (ecosystem == Ecosystem::conda || searches_nvidia_wheels(*plan.recipe, *selection.build)) {
        providers.push_back(make_provider(other));
      }
    }
  }
  for (const SelectedPackage& other : plan.selected_packages) {
    if (other.build->framework == nullptr || other.build->release->provided_components.empty()) {
      continue;
    }
    const std::string& module = other.build->framework->module;
    const bool is_shared = other.build->is_conda() || module == framework.extends ||
                           module == framework.uses_libraries_of;
    if (is_shared) {
      providers.insert(&other == &selection && !selection.build->is_on_conda_forge()
                           ? providers.begin()
                           : providers.end(),
                       make_provider(other));
    }
  }
}

}  // namespace

Version get_latest_compatible_cuda(const Version& cuda) {
  const auto get_soname_suffixes = [](const Version& release) {
    return find_library("libcudart")->get_soname_suffix(release) +
           find_library("libcusolver")->get_soname_suffix(release);
  };
  const std::string expected_suffixes = get_soname_suffixes(cuda);
  Version latest = cuda;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (release.version.major() == cuda.major() &&
        get_soname_suffixes(release.version) == expected_suffixes) {
      latest = std::max(latest, release.version);
    }
  }
  return latest;
}

std::vector<ComponentProvider> find_providers(const InstallPlan& plan,
                                              const SelectedPackage* selection) {
  const Recipe& recipe = *plan.recipe;
  std::vector<ComponentProvider> providers;
  if (selection != nullptr) add_package_providers(plan, *selection, providers);
  for (const SelectedPackage& other : plan.selected_packages) {
    if (selection == nullptr && other.build->framework == nullptr) {
      providers.push_back(make_provider(other));
    }
  }
  for (const NamedReference& package : std::views::reverse(recipe.system_packages)) {
    const SystemComponents distribution_components{
        .cuda = get_distribution(plan.image != nullptr ? plan.image->os : "").cuda,
        .provided_components = {{Component::cuda, Component::nvrtc, Component::nvcc,
                                 Component::ptxas, Component::libdevice}}};
    const SystemComponents system_components =
        find_system_package(package.name).value_or(distribution_components);
    providers.push_back({system_components.provided_components, system_components.cuda,
                         system_components.cudnn, "", package.origin});
  }
  if (plan.image != nullptr) {
    providers.push_back({plan.image->provided_components, plan.image->cuda, plan.image->cudnn, "",
                         recipe.image->origin});
  }
  return providers;
}

}  // namespace cuvet
