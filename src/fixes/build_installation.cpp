#include "fixes/build_installation.hpp"

#include "fixes/install.hpp"
#include "knowledge/conda_names.hpp"
#include "knowledge/indexes.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// The part of a selection that pip, uv or Poetry installs.
struct WheelSelection {
  Strings specs;
  PackageIndex package_index;
  bool is_only_index = false;

  // Sets the requirements and the index of `install`.
  [[nodiscard]] InstallPackages add_to(InstallPackages install) const {
    using Mode = IndexOption::Mode;
    install.requirements = specs;
    if (package_index.is_pypi()) return install;
    const VendorIndex* vendor = find_vendor_index(package_index);
    const bool uses_find_links = vendor != nullptr && vendor->uses_find_links;
    install.index = {
        .mode = is_only_index     ? Mode::exclusive
                : uses_find_links ? Mode::find_links
                                  : Mode::additional,
        .url = get_index_url(package_index),
        .name = package_index.name + (package_index.variant ? "-" + *package_index.variant : "")};
    return install;
  }
};

bool is_framework_from_conda(const SelectedPackage& selected) {
  return selected.build->is_conda() && selected.build->framework != nullptr;
}

WheelSelection select_wheels(const BuildSelection& selection) {
  WheelSelection pip;
  for (const SelectedPackage& selected : selection.install_plan->selected_packages) {
    const Build& build = *selected.build;
    if (selected.request->step != selection.selected_packages.front().request->step ||
        build.is_conda() || !pip.package_index.is_pypi()) {
      continue;
    }
    const PackageIndex index = build.get_specific_index();
    if (!build.is_on_pypi() || (selection.uses_explicit_index && index.variant)) {
      pip.package_index = index;
    }
  }
  const auto is_on_package_index = [&](const SelectedPackage& selected) {
    return selected.build->is_on_index(pip.package_index);
  };
  pip.is_only_index = pip.package_index.variant && selection.unpinned_packages.empty() &&
                      std::ranges::all_of(selection.selected_packages, is_on_package_index);
  for (const SelectedPackage& selected : selection.selected_packages) {
    const Build& build = *selected.build;
    if (build.is_conda()) continue;
    const bool needs_local_version =
        !pip.is_only_index && !build.is_on_pypi() && !build.release->variant.empty();
    pip.specs.push_back(
        format_string("{}{}=={}{}", build.package,
                      selected.extras.empty() ? "" : "[" + join(selected.extras, ",") + "]",
                      build.version_text, needs_local_version ? "+" + build.release->variant : ""));
  }
  if (!pip.specs.empty()) {
    pip.specs.append_range(selection.unpinned_packages);
  }
  if (!pip.is_only_index && pip.package_index.variant &&
      selection.selected_packages.front().build->is_on_pypi()) {
    pip.package_index = PackageIndex::make_pypi();
  }
  return pip;
}

// conda has no local versions, so the build string selects the CUDA release.
void add_conda_framework_action(const BuildSelection& selection, const std::string& prefix,
                                ActionList& actions) {
  const auto selected = std::ranges::find_if(selection.selected_packages, is_framework_from_conda);
  if (selected == selection.selected_packages.end()) return;
  const bool is_conda_forge = selected->build->is_on_conda_forge();
  Strings specs;
  for (const SelectedPackage& candidate : selection.selected_packages) {
    const std::string cuda = candidate.build->release->cuda.get_text();
    if (is_framework_from_conda(candidate)) {
      specs.push_back(format_string("{}={}=*cuda{}*", candidate.build->package,
                                    candidate.build->version_text,
                                    is_conda_forge ? replace_all(cuda, ".", "") : cuda));
    }
  }
  specs.append_range(selection.unpinned_packages);
  InstallPackages install{.installer = Installer::conda,
                          .environment = prefix,
                          .requirements = specs,
                          .conda_channels = list_required_channels(
                              is_conda_forge ? PackageIndex::make_conda_forge()
                                             : selected->build->get_specific_index())};
  if (is_conda_forge) {
    install.variables["CONDA_OVERRIDE_CUDA"] = selected->build->release->cuda.get_text();
  }
  actions.push_back(install);
}

// For a framework that expects the system to provide its CUDA libraries.
void add_conda_library_actions(const BuildSelection& selection, ActionList& actions) {
  Strings specs;
  std::string prefix_directory;
  for (const SelectedPackage& selected : selection.selected_packages) {
    if (!selected.build->is_conda() || selected.build->framework != nullptr) continue;
    specs.push_back(selected.build->package + "=" +
                    selected.build->version.get_major_minor().get_text());
    if (prefix_directory.empty()) {
      prefix_directory = format_string(
          "{}cuda-{}", selection.install_plan->image != nullptr ? "/opt/" : k_home_prefix,
          selected.build->release->cuda.get_text());
    }
  }
  if (specs.empty()) return;
  actions.push_back(CreateCondaEnvironment{
      .prefix = prefix_directory, .requirements = specs, .skips_confirmation = true});
  actions.push_back(PrependPath{"LD_LIBRARY_PATH", {prefix_directory + "/lib"}});
}

// The installed packages that own the same files as the new build and must be uninstalled first.
Strings find_conflicting_packages(const PythonEnvironment& environment,
                                  const BuildSelection& selection) {
  const Framework* framework = selection.selected_packages.front().build->framework;
  Strings conflicting_packages;
  for (const Package& package : environment.packages) {
    const bool is_conflicting =
        find_framework_by_package(package.name) == framework && !package.is_from_conda &&
        (framework == nullptr || !matches_any_glob(framework->retained_plugins, package.name));
    if (is_conflicting &&
        find_selected_package(selection.install_plan->selected_packages, package.name) == nullptr) {
      append_unique(conflicting_packages, package.name);
    }
  }
  return conflicting_packages;
}

}  // namespace

ActionList make_install_actions(const BuildSelection& selection, Installer installer) {
  ActionList actions;
  add_conda_framework_action(selection, "", actions);
  if (const WheelSelection wheels = select_wheels(selection); !wheels.specs.empty()) {
    actions.push_back(
        wheels.add_to({.installer = installer == Installer::conda ? Installer::pip : installer}));
  }
  add_conda_library_actions(selection, actions);
  return actions;
}

ActionList make_install_actions(const BuildSelection& selection, const Software& software) {
  const PythonEnvironment& environment = *software.target->environment;
  ActionList actions;
  const Strings conflicting_packages = find_conflicting_packages(environment, selection);
  if (!conflicting_packages.empty()) {
    actions.push_back(make_pip_uninstall(software, conflicting_packages));
  }
  add_conda_framework_action(selection, environment.prefix, actions);
  if (const WheelSelection wheels = select_wheels(selection); !wheels.specs.empty()) {
    actions.push_back(wheels.add_to(make_pip_install(software, {}, {"--force-reinstall"})));
  }
  add_conda_library_actions(selection, actions);
  return actions;
}

ActionList make_new_environment_actions(const BuildSelection& selection) {
  const std::string python = selection.install_plan->python.get_text();
  ActionList actions{CreateCondaEnvironment{.name = "py" + python,
                                            .requirements = {"python=" + python, "pip"},
                                            .skips_confirmation = true,
                                            .activates = true}};
  actions.append_range(make_install_actions(selection, Installer::pip));
  return actions;
}

}  // namespace cuvet
