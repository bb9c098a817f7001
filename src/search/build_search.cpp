#include "search/build_search.hpp"

#include "resolve/recipe_spec.hpp"
#include "resolve/synthesize.hpp"
#include "solver/companions.hpp"
#include "solver/providers.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr int k_max_attempts = 400;

PackageRequest make_search_request(const std::string& spec, PackageIndexes indexes,
                                   Ecosystem ecosystem = Ecosystem::pip) {
  return {.requirement = parse_requirement(spec),
          .installer = ecosystem == Ecosystem::conda ? Installer::conda : Installer::pip,
          .indexes = std::move(indexes),
          .uses_first_index = true,
          .is_upgrade = true,
          .step = {RequestOrigin::fix},
          .origin = {"the change", spec}};
}

bool is_added_by_search(const PackageRequest& request) {
  return request.step.origin == RequestOrigin::fix;
}

const SelectedPackage* find_package_with_gpu_code(const InstallPlan& plan,
                                                  const Framework* framework) {
  const auto found =
      std::ranges::find_if(plan.selected_packages, [&](const SelectedPackage& selected) {
        return selected.build->framework == framework && selected.build->release->cuda;
      });
  return found == plan.selected_packages.end() ? nullptr : &*found;
}

bool is_cudnn_wheel(const SelectedPackage& selected) {
  return selected.build->package.starts_with("nvidia-cudnn");
}

// Without a pin, pip selects the newest cuDNN, which may have a later major version or no longer
// support the GPU.
std::optional<PackageRequest> make_cudnn_pin(const InstallPlan& plan,
                                             const Release& dependent_release,
                                             const Machine& machine) {
  const auto selected = std::ranges::find_if(plan.selected_packages, is_cudnn_wheel);
  if (selected == plan.selected_packages.end()) return std::nullopt;
  for (const Build& build : plan.catalogue.get_builds(selected->build->package, Ecosystem::pip)) {
    const GpuRange* range = find_gpu_range(find_library("libcudnn")->gpus, build.version);
    const auto is_supported = [&](const Gpu& gpu) {
      return range == nullptr || gpu.arch >= range->oldest;
    };
    if (build.version.major() != dependent_release.cudnn.major() ||
        !std::ranges::all_of(machine.gpus, is_supported)) {
      continue;
    }
    if (build.version >= selected->build->version) break;
    return make_search_request(build.package + "==" + build.version_text,
                               {PackageIndex::make_pypi()});
  }
  return std::nullopt;
}

std::vector<PackageRequest> make_conda_library_requests(const Release& dependent_release) {
  constexpr int k_first_split_toolkit_major = 12;
  const Version cuda = get_latest_compatible_cuda(dependent_release.cuda);
  std::vector<PackageRequest> requests{make_search_request(
      format_string("{}=={}.*",
                    cuda.major() < k_first_split_toolkit_major ? "cudatoolkit" : "cuda-toolkit",
                    cuda.get_text()),
      {PackageIndex::make_conda_forge()}, Ecosystem::conda)};
  if (dependent_release.required_components.contains(Component::cudnn)) {
    requests.push_back(
        make_search_request(format_string("cudnn=={}.*", dependent_release.cudnn.major()),
                            {PackageIndex::make_conda_forge()}, Ecosystem::conda));
  }
  return requests;
}

// Whether `finding` is an error or warning that `baseline` lacks for the same rule and families.
bool is_new_fault(const Finding& finding, const Diagnostics& baseline) {
  return finding.severity != Severity::note &&
         std::ranges::none_of(baseline.findings, [&](const Finding& other) {
           return other.severity != Severity::note && other.rule_id == finding.rule_id &&
                  other.families == finding.families;
         });
}

// Entries are compared by reason only: their subjects name recipe lines, which a candidate
// replaces.
bool is_new_unchecked_input(const Unchecked& entry, const Diagnostics& baseline) {
  return entry.affects_verdict &&
         std::ranges::none_of(baseline.unchecked, [&](const Unchecked& other) {
           return other.affects_verdict && other.reason == entry.reason;
         });
}

Evaluator make_recipe_evaluator(InstallPlan plan) {
  const auto target =
      std::make_shared<const Target>(Target{.path = "recipe", .recipe = *plan.recipe});
  std::vector<Software> software;
  software.push_back(synthesize_software(make_recipe_spec(target, std::move(plan))));
  return Evaluator(std::move(software));
}

}  // namespace

std::vector<SelectedPackage> Alternative::get_added_packages() const {
  std::vector<SelectedPackage> selected_packages;
  for (const PackageRequest& request : get_recipe().package_requests) {
    const SelectedPackage* selected = find_selected_package(
        plan->selected_packages, request.requirement.name, request.get_ecosystem());
    if (is_added_by_search(request) && selected != nullptr) {
      selected_packages.push_back(
          {selected->build, &request, true, true, request.requirement.extras});
    }
  }
  return selected_packages;
}

Version Alternative::get_cuda_version(const Framework& framework) const {
  const SelectedPackage* selected = find_package_with_gpu_code(*plan, &framework);
  return selected == nullptr ? Version() : selected->build->release->cuda;
}

const Build* find_build_in_image(const CatalogueView& catalogue, const SystemComponents& image,
                                 const FrameworkFamily& family) {
  if (image.vendor_build != nullptr) {
    const Framework* framework = image.vendor_build->framework;
    return framework != nullptr && framework->module == family.module ? image.vendor_build
                                                                      : nullptr;
  }
  for (const std::string& spec : image.packages) {
    const Requirement requirement = parse_requirement(spec);
    if (!contains(family.pip_packages, requirement.name)) continue;
    for (const Build& build : catalogue.get_builds(requirement.name, Ecosystem::pip)) {
      if (build.satisfies_requirement(requirement)) return &build;
    }
  }
  return nullptr;
}

BuildSearch::BuildSearch(CatalogueView catalogue, Recipe base_recipe, const FrameworkFamily* family,
                         Machine machine, const Recipe* original_recipe)
    : catalogue_(std::move(catalogue)),
      base_recipe_(std::move(base_recipe)),
      family_(family),
      machine_{.gpus = std::move(machine.gpus), .driver = machine.driver} {
  if (original_recipe == nullptr) return;
  add_baseline_faults(*original_recipe);
  add_baseline_faults(base_recipe_);
}

void BuildSearch::add_baseline_faults(const Recipe& recipe) {
  const Evaluator evaluator =
      make_recipe_evaluator(solve_recipe(catalogue_, std::make_shared<const Recipe>(recipe)));
  Diagnostics diagnostics = evaluator.evaluate_machine(machine_).diagnostics;
  for (const Root& root : evaluator.get_software().front().roots) {
    const bool is_searched_family =
        family_ == nullptr ? root.framework == nullptr
                           : root.framework != nullptr && root.framework->module == family_->module;
    if (!is_searched_family && (root.framework != nullptr || root.kind == Root::Kind::program)) {
      continue;
    }
    std::erase_if(diagnostics.findings,
                  [&](const Finding& finding) { return contains(finding.families, root.family); });
  }
  baseline_faults_.findings.append_range(diagnostics.findings);
  baseline_faults_.unchecked.append_range(diagnostics.unchecked);
}

std::vector<const Build*> BuildSearch::list_candidate_builds(Ecosystem ecosystem) const {
  std::vector<const Build*> candidates;
  for (const std::string& package :
       ecosystem == Ecosystem::conda ? family_->conda_packages : family_->pip_packages) {
    for (const Build& build : catalogue_.get_builds(package, ecosystem)) {
      if (may_support_machine(build)) candidates.push_back(&build);
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), [](const Build* build) {
    return std::pair(build->version, build->is_on_pypi());
  });
  return candidates;
}

// Both overloads are only prefilters: they avoid running the rules on hundreds of incompatible
// builds.
bool BuildSearch::may_support_machine(const Version& cuda) const {
  if (machine_.driver && !base_recipe_.image &&
      !machine_.driver.is_at_least(get_minimum_runtime_driver(cuda).driver)) {
    return false;
  }
  return std::ranges::all_of(machine_.gpus, [&](const Gpu& gpu) {
    const CudaRelease* first_release = find_first_release_supporting({gpu.arch.major() * 10});
    const CudaRelease* last_release = find_last_release_supporting(gpu.arch);
    return first_release == nullptr || last_release == nullptr ||
           (first_release->version.major() <= cuda.major() &&
            cuda.major() <= last_release->version.major());
  });
}

bool BuildSearch::may_support_machine(const Build& build) const {
  const Release& release = *build.release;
  if (release.is_cpu_only || build.is_on_index(PackageIndex::make_conda_defaults())) return false;
  if (release.cuda && !may_support_machine(release.cuda)) return false;
  const std::vector<CodeImage> images = parse_target_images(release.targets);
  return images.empty() || std::ranges::all_of(machine_.gpus, [&](const Gpu& gpu) {
           return std::ranges::any_of(
               images, [&](const CodeImage& image) { return can_run_on_gpu(image, gpu.arch); });
         });
}

std::optional<Recipe> BuildSearch::make_recipe(const Build& build, const Strings& extras) const {
  const Release& release = *build.release;
  PackageIndexes indexes{PackageIndex::make_pypi()};
  if (!build.is_on_pypi()) indexes.insert(indexes.begin(), build.get_specific_index());
  std::vector<PackageRequest> requests{make_search_request(
      build.package + "==" + build.version_text, indexes, build.get_ecosystem())};
  requests[0].requirement.variant = release.variant;
  requests[0].requirement.extras = extras;
  for (const Requirement& companion : build.is_conda() ? std::vector<Requirement>() : companions) {
    const Build* companion_build = find_companion_build(catalogue_, companion, build.version);
    if (companion_build == nullptr) return std::nullopt;
    requests.push_back(make_search_request(
        companion_build->package + "==" + companion_build->version_text, indexes));
  }
  Recipe recipe = base_recipe_;
  recipe.package_requests.append_range(requests);
  return recipe;
}

std::optional<Alternative> BuildSearch::try_build(const Build& build, const Version& python,
                                                  const std::string& image) {
  const auto key = std::tuple(build.release, python.get_text(), image);
  if (failed_candidates_.contains(key) ||
      !build.supports_python(python ? python : base_recipe_.python)) {
    return std::nullopt;
  }
  std::vector<Strings> extras_choices;
  for (const std::string& extras_text : family_->extras) {
    const auto extras = split_tokens(extras_text, ",");
    if (build.release->extras.contains(std::string(extras.front()))) {
      extras_choices.emplace_back(extras.begin(), extras.end());
    }
  }
  // An image may have the libraries already.
  if (extras_choices.empty() || (base_recipe_.image && build.release->cuda)) {
    extras_choices.insert(extras_choices.begin(), Strings());
  }
  std::erase_if(extras_choices, [&](const Strings& extras) {
    const int major =
        extras.empty() || !extras[0].starts_with("cuda") ? 0 : Version(extras[0].substr(4)).major();
    return major != 0 && !may_support_machine(Version(major, 0));
  });
  for (const Strings& extras : extras_choices) {
    auto recipe = make_recipe(build, extras);
    if (!recipe) return std::nullopt;
    if (python) recipe->python = python;
    if (!image.empty()) recipe->image->name = image;
    if (auto found = try_with_extra_libraries(std::move(*recipe), build)) return found;
  }
  // All versions in a release row fail alike, unless the GPU code is in companions or dependencies.
  if (build.release->cuda && companions.empty()) failed_candidates_.insert(key);
  return std::nullopt;
}

std::optional<Alternative> BuildSearch::try_with_extra_libraries(Recipe recipe,
                                                                 const Build& build) {
  std::shared_ptr<const InstallPlan> plan;
  if (auto found = evaluate_recipe(recipe, &plan); found || !plan) return found;
  const SelectedPackage* selected = find_package_with_gpu_code(*plan, build.framework);
  if (selected == nullptr) return std::nullopt;
  const Release& release = *selected->build->release;
  const bool has_libraries =
      std::ranges::any_of(plan->selected_packages, [](const SelectedPackage& candidate) {
        return is_added_by_search(*candidate.request) &&
               candidate.build->release->provided_components.contains(Component::cuda);
      });
  const bool can_run_conda =
      !recipe.image || (plan->image != nullptr && plan->image->has_conda) ||
      std::ranges::any_of(recipe.package_requests, &PackageRequest::is_conda);
  if (const auto pin = make_cudnn_pin(*plan, release, machine_)) {
    recipe.package_requests.push_back(*pin);
  } else if (can_run_conda && !has_libraries &&
             !release.required_components.contains(Component::ptxas)) {
    std::ranges::move(make_conda_library_requests(release),
                      std::back_inserter(recipe.package_requests));
  } else {
    return std::nullopt;
  }
  return evaluate_recipe(recipe);
}

std::optional<Alternative> BuildSearch::try_image(const std::string& image) {
  Recipe recipe = base_recipe_;
  recipe.image = {image, {"the change", image}};
  return evaluate_recipe(recipe);
}

std::optional<Alternative> BuildSearch::evaluate_recipe(
    const Recipe& recipe, std::shared_ptr<const InstallPlan>* solved_plan) {
  if (++attempt_count_ > k_max_attempts) return std::nullopt;
  auto plan = solve_recipe_strictly(catalogue_, std::make_shared<const Recipe>(recipe));
  // cuDNN wheels for different CUDA major versions install the same files and overwrite each other.
  if (!plan || std::ranges::count_if(plan->selected_packages, is_cudnn_wheel) > 1) {
    return std::nullopt;
  }
  const Evaluator evaluator = make_recipe_evaluator(std::move(*plan));
  Alternative alternative{evaluator.get_software().front().install_plan};
  if (solved_plan != nullptr) *solved_plan = alternative.plan;
  const Evaluation evaluation = evaluator.evaluate_machine(machine_);
  const bool has_all_added_packages =
      alternative.get_added_packages().size() ==
      static_cast<size_t>(std::ranges::count_if(recipe.package_requests, is_added_by_search));
  const bool has_code =
      family_ == nullptr ||
      std::ranges::any_of(evaluator.get_software().front().roots, [&](const Root& root) {
        return root.framework != nullptr && root.framework->module == family_->module;
      });
  if (!has_all_added_packages || !has_code) return std::nullopt;
  for (const Unchecked& entry : evaluation.diagnostics.unchecked) {
    if (is_new_unchecked_input(entry, baseline_faults_)) return std::nullopt;
  }
  bool needs_jit = false;
  for (const Finding& finding : evaluation.diagnostics.findings) {
    if (!is_new_fault(finding, baseline_faults_)) continue;
    if (finding.rule_id != RuleId::ptx_jit_only) return std::nullopt;
    needs_jit = true;
  }
  alternative.minimum_driver = evaluation.minimum_driver;
  if (!needs_jit) return alternative;
  for (const Finding& finding : evaluation.diagnostics.findings) {
    if (finding.severity == Severity::warning && finding.rule_id == RuleId::ptx_jit_only) {
      append_unique(alternative.warnings, finding.summary);
    }
  }
  if (!first_degraded) first_degraded = std::move(alternative);
  return std::nullopt;
}

}  // namespace cuvet
