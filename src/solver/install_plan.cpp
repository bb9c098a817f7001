#include "solver/install_plan.hpp"

#include "knowledge/conda_names.hpp"
#include "knowledge/frameworks.hpp"
#include "solver/companions.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_check_hint = "install it, and run `cuvet check` on that environment";

InstallPlan make_initial_plan(const CatalogueView& catalogue,
                              const std::shared_ptr<const Recipe>& shared_recipe) {
  const Recipe& recipe = *shared_recipe;
  InstallPlan plan{.catalogue = catalogue,
                   .recipe = shared_recipe,
                   .python = recipe.python,
                   .is_self_contained = recipe.is_self_contained};
  if (!recipe.image) return plan;
  plan.image = catalogue.find_image(recipe.image->name);
  if (plan.image == nullptr) {
    plan.is_self_contained = false;
    return plan;
  }
  const SystemComponents& image = *plan.image;
  if (!plan.python) plan.python = image.python;
  const bool has_conda =
      image.has_conda || std::ranges::any_of(recipe.package_requests, &PackageRequest::is_conda);
  if (!plan.python && !has_conda && !recipe.python_range.get_lower_bound()) {
    plan.python = get_distribution(image.os).python3;
  }

  const PackageRequest preinstalled{.step = {RequestOrigin::base_image},
                                    .origin = recipe.image->origin};
  auto requests =
      std::make_shared<std::vector<PackageRequest>>(image.packages.size() + 1, preinstalled);
  for (size_t i = 0; i < image.packages.size(); ++i) {
    (*requests)[i].requirement = parse_requirement(image.packages[i]);
  }
  if (image.vendor_build != nullptr) {
    plan.selected_packages = {{image.vendor_build, &requests->back(), true, true}};
  }
  plan.image_requests = std::move(requests);
  return plan;
}

class InstallPlanner {
 public:
  InstallPlanner(InstallPlan initial_plan, Version python)
      : plan_(std::move(initial_plan)), python_(std::move(python)) {}

  // On a conflict within a command, solves its requests individually if `allows_conflicts`, and
  // otherwise returns nullopt.
  std::optional<InstallPlan> make_plan(bool allows_conflicts) && {
    std::vector<const PackageRequest*> step_requests;
    if (plan_.image_requests) {
      for (const PackageRequest& request : *plan_.image_requests) {
        if (!request.requirement.name.empty() && check_catalogued(request)) {
          step_requests.push_back(&request);
        }
      }
      plan_.selected_packages =
          solve_requests(plan_.catalogue, step_requests, plan_.selected_packages, {})
              .value_or(plan_.selected_packages);
    }
    const std::vector<PackageRequest>& requests = plan_.recipe->package_requests;
    for (auto next_request = requests.begin(); next_request != requests.end();) {
      step_requests.clear();
      const InstallStep step = next_request->step;
      for (; next_request != requests.end() && next_request->step == step; ++next_request) {
        if (admit_request(*next_request)) step_requests.push_back(&*next_request);
      }
      auto selected_packages =
          solve_requests(plan_.catalogue, step_requests, plan_.selected_packages, python_);
      if (!selected_packages && !allows_conflicts) return std::nullopt;
      if (selected_packages) plan_.selected_packages = std::move(*selected_packages);
      if (!selected_packages) solve_individually(step_requests);
    }
    std::erase_if(plan_.selected_packages, [&](const SelectedPackage& selection) {
      return depends_on_unknown_build(selection);
    });
    report_replaced_libraries();
    return std::move(plan_);
  }

 private:
  // pip lets a later command replace a library that a framework requires, and only warns. A command
  // that names the framework too resolves both together.
  void report_replaced_libraries() {
    const auto dependent =
        std::ranges::find_if(plan_.selected_packages, [](const SelectedPackage& selection) {
          const Framework* framework = selection.build->framework;
          return framework != nullptr && framework->secondary_feature.empty() &&
                 framework->extends.empty() &&
                 !selection.build->release->required_components.empty() &&
                 !selection.build->is_conda();
        });
    if (dependent == plan_.selected_packages.end()) return;
    InstallStep last_step = dependent->request->step;
    for (const PackageRequest& request : plan_.recipe->package_requests) {
      if (request.requirement.name == dependent->build->package) {
        last_step = std::max(last_step, request.step);
      }
    }
    const auto change =
        std::ranges::find_if(plan_.recipe->library_changes, [&](const PackageRequest& request) {
          return request.step > last_step && is_marker_met(request);
        });
    if (change == plan_.recipe->library_changes.end()) return;
    report_unchecked(*change,
                     format_string("it can replace a library of {}; {}",
                                   dependent->build->get_label(), k_check_hint),
                     true);
  }

  [[nodiscard]] bool is_marker_met(const PackageRequest& request) const {
    return evaluate_marker(request.requirement.marker, {plan_.catalogue.get_cpu(), python_});
  }

  void report_unchecked(const PackageRequest& request, const std::string& reason,
                        bool affects_verdict) {
    append_unique(plan_.unchecked,
                  {to_string(request.origin.location),
                   format_string("{}: {}", request.origin.text, reason), affects_verdict});
  }

  // Whether `selection` is unreliable because a related build is not in the catalogue.
  [[nodiscard]] bool depends_on_unknown_build(const SelectedPackage& selection) const {
    const Framework* framework = selection.build->framework;
    return framework != nullptr &&
           std::ranges::any_of(unknown_requests_, [&](const PackageRequest* request) {
             const Framework* other = find_framework_by_package(request->requirement.name);
             const bool is_related =
                 other == framework ||
                 (other != nullptr && other->module == framework->get_host_module());
             return is_related &&
                    (!selection.is_pinned || selection.request->step <= request->step);
           });
  }

  void remove_package(const PackageRequest& request) {
    const SelectedPackage* selection = find_selected_package(
        plan_.selected_packages, request.requirement.name, request.get_ecosystem());
    if (selection != nullptr) {
      plan_.selected_packages.erase(plan_.selected_packages.begin() +
                                    (selection - plan_.selected_packages.data()));
    }
  }

  // Returns whether `request` goes to the solver. Applies it instead if it is a removal.
  bool admit_request(const PackageRequest& request) {
    if (!is_marker_met(request)) return false;
    if (request.is_constraint) return true;
    if (request.is_removal) remove_package(request);
    return !request.is_removal && !is_already_installed(request) && check_catalogued(request);
  }

  // A framework from an image or conda is assumed to include its companion packages.
  [[nodiscard]] bool is_already_installed(const PackageRequest& request) const {
    const SelectedPackage* existing = find_selected_package(
        plan_.selected_packages, request.requirement.name, request.get_ecosystem());
    if (existing != nullptr && InstallPlan::is_preinstalled(*existing) && !request.is_upgrade &&
        request.requirement.extras.empty() &&
        existing->build->satisfies_requirement(request.requirement)) {
      return true;
    }
    const Framework* framework = find_framework_by_package(request.requirement.name);
    const SelectedPackage* base =
        framework == nullptr || !framework->requires_same_cuda
            ? nullptr
            : find_selected_package(plan_.selected_packages, framework->extends);
    if (base == nullptr || existing != nullptr ||
        (!base->build->is_conda() &&
         (!InstallPlan::is_preinstalled(*base) || request.is_upgrade))) {
      return false;
    }
    const auto replaces_base = [&](const PackageRequest& other) {
      return other.step == request.step && other.requirement.name == framework->extends &&
             !base->build->satisfies_requirement(other.requirement);
    };
    return find_companion_build(plan_.catalogue, request.requirement, base->build->version) !=
               nullptr &&
           std::ranges::none_of(plan_.recipe->package_requests, replaces_base);
  }

  // Returns whether the catalogue has a build for `request`. If not, records that in the plan.
  bool check_catalogued(const PackageRequest& request) {
    if (!get_candidate_builds(plan_.catalogue, request, {}).empty()) return true;
    const std::string& name = request.requirement.name;
    const std::vector<Build>& builds = plan_.catalogue.get_builds(name, request.get_ecosystem());
    if (find_library_by_package(name) != nullptr || is_library_metapackage(name)) {
      plan_.is_self_contained = false;
      return false;
    }
    unknown_requests_.push_back(&request);
    const bool is_newer_than_catalogue =
        !builds.empty() && request.requirement.range.get_lower_bound() > builds.front().version;
    report_unchecked(
        request,
        format_string("{}; {}",
                      is_newer_than_catalogue ? format_string("the catalogue of {} ends at {}",
                                                              get_catalogue_metadata().date,
                                                              builds.front().version_text)
                                              : "that build is not in the catalogue",
                      k_check_hint),
        true);
    return false;
  }

  void solve_individually(std::vector<const PackageRequest*> step_requests) {
    // Pinned requests go last, because they determine the final versions.
    std::ranges::stable_partition(step_requests, [](const PackageRequest* request) {
      return request->requirement.get_exact_version().empty();
    });
    bool is_reported = false;
    for (const PackageRequest* request : step_requests) {
      if (get_candidate_builds(plan_.catalogue, *request, python_).empty()) {
        report_unchecked(*request,
                         format_string("it has no build for Python {}, so it would not install",
                                       python_.get_text()),
                         true);
        is_reported = true;
      }
      const std::vector<SelectedPackage> previous_packages = plan_.selected_packages;
      plan_.selected_packages =
          solve_requests(plan_.catalogue, {&request, 1}, previous_packages, {})
              .value_or(previous_packages);
      for (const SelectedPackage& previous : previous_packages) {
        const SelectedPackage* current = find_selected_package(
            plan_.selected_packages, previous.build->package, previous.build->get_ecosystem());
        if (previous.is_direct && contains(step_requests, previous.request) &&
            !current->build->satisfies_requirement(previous.request->requirement)) {
          plan_.selected_packages[current - plan_.selected_packages.data()] = previous;
        }
      }
    }
    if (!is_reported) {
      report_unchecked(
          *step_requests.back(),
          "no catalogue build is compatible with the other packages of the same command", true);
    }
  }

  InstallPlan plan_;
  Version python_;
  std::vector<const PackageRequest*> unknown_requests_;
};

std::optional<InstallPlan> solve_with_any_python(const InstallPlan& initial_plan,
                                                 bool allows_other_python) {
  const Recipe& recipe = *initial_plan.recipe;
  if (initial_plan.python) {
    auto plan = InstallPlanner(initial_plan, initial_plan.python).make_plan(false);
    if (plan || !allows_other_python) return plan;
  }
  for (const Version& python : get_catalogue_metadata().python_versions) {
    // A range such as >=3.10.4 allows 3.10.
    if (!recipe.python_range.contains(python) &&
        recipe.python_range.get_lower_bound().get_major_minor() != python) {
      continue;
    }
    if (auto plan = InstallPlanner(initial_plan, python).make_plan(false)) {
      plan->python = python;
      return plan;
    }
  }
  return std::nullopt;
}

}  // namespace

InstallPlan solve_recipe(const CatalogueView& catalogue,
                         const std::shared_ptr<const Recipe>& recipe) {
  const InstallPlan initial_plan = make_initial_plan(catalogue, recipe);
  // The recipe may replace the image's Python in a way that the parser does not detect.
  if (auto plan = solve_with_any_python(initial_plan, !recipe->python)) return std::move(*plan);
  return *InstallPlanner(initial_plan, recipe->python).make_plan(true);
}

std::optional<InstallPlan> solve_recipe_strictly(const CatalogueView& catalogue,
                                                 const std::shared_ptr<const Recipe>& recipe) {
  return solve_with_any_python(make_initial_plan(catalogue, recipe), false);
}

}  // namespace cuvet
