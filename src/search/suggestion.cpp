#include "search/suggestion.hpp"

#include <ranges>

#include "fixes/build_installation.hpp"
#include "knowledge/packages.hpp"
#include "search/build_recommender.hpp"
#include "support/errors.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

struct RequestedFamily {
  const FrameworkFamily* family;
  VersionRange range;
  std::vector<Requirement> companions;
};

[[noreturn]] void throw_unknown_package(const std::string& name) {
  Strings known_names;
  for (const FrameworkFamily& family : get_catalogue_metadata().families) {
    known_names.append_range(family.listed_names);
  }
  const Strings similar_names = find_similar_names(name, known_names, 1);
  throw UsageError(format_string(
      "the catalogue has no package '{}'; {}", name,
      similar_names.empty() ? "known packages: " + format_list(known_names, known_names.size())
                            : "did you mean " + similar_names.front() + "?"));
}

struct RequestedPackages {
  std::vector<RequestedFamily> families;
  Strings other_packages;

  RequestedFamily& get_or_add_family(const std::string& module) {
    const auto existing_family =
        std::ranges::find(families, find_family(module), &RequestedFamily::family);
    return existing_family == families.end()
               ? families.emplace_back(RequestedFamily{find_family(module)})
               : *existing_family;
  }

  void add_package(const CatalogueView& catalogue, const Requirement& package) {
    const Framework* framework = find_framework_by_package(package.name);
    if (framework != nullptr && find_family(framework->module) != nullptr) {
      RequestedFamily& requested = get_or_add_family(framework->module);
      if (!package.range.get_text().empty()) requested.range = package.range;
    } else if (framework != nullptr && !framework->extends.empty() &&
               catalogue.contains(package.name, Ecosystem::pip)) {
      get_or_add_family(framework->extends).companions.push_back(package);
    } else if (const Strings dependencies = get_gpu_dependencies(package.name);
               !dependencies.empty()) {
      for (const std::string& name : dependencies) {
        if (families.empty() ||
            std::ranges::none_of(families.back().companions,
                                 [&](const auto& existing) { return existing.name == name; })) {
          add_package(catalogue, {.name = name});
        }
      }
      other_packages.push_back(package.name + package.range.get_text());
    } else {
      throw_unknown_package(package.name);
    }
  }
};

class SuggestionSolver {
 public:
  explicit SuggestionSolver(const SuggestRequest& request) : request_(&request) {
    for (const Requirement& package : request.packages) {
      requested_packages_.add_package(request.catalogue, package);
    }
  }

  std::optional<Alternative> solve() {
    return request_->installer
               ? find_builds(0, {.is_self_contained = true, .python = request_->python})
               : find_best_image();
  }

  [[nodiscard]] const RequestedPackages& get_requested_packages() const {
    return requested_packages_;
  }

 private:
  std::optional<Alternative> find_builds(size_t index, const Recipe& recipe) {
    constexpr int k_max_backtracks = 8;
    const RequestedFamily& requested = requested_packages_.families[index];
    BuildSearch search(request_->catalogue, recipe, requested.family, request_->machine);
    search.companions = requested.companions;
    int backtrack_count = 0;
    const bool uses_conda =
        request_->installer == Installer::conda && !requested.family->conda_packages.empty();
    for (const Build* build :
         search.list_candidate_builds(uses_conda ? Ecosystem::conda : Ecosystem::pip)) {
      auto alternative = requested.range.contains(build->version) && !build->is_withdrawn()
                             ? search.try_build(*build)
                             : std::nullopt;
      if (!alternative) continue;
      if (index + 1 < requested_packages_.families.size()) {
        alternative = find_builds(index + 1, alternative->get_recipe());
      }
      if (alternative || ++backtrack_count == k_max_backtracks) return alternative;
    }
    if (!search.first_degraded || index + 1 == requested_packages_.families.size()) {
      return search.first_degraded;
    }
    return find_builds(index + 1, search.first_degraded->get_recipe());
  }

  // Prefers the framework's official images to NVIDIA's, which are larger.
  std::optional<Alternative> find_best_image() {
    const RequestedFamily& requested = requested_packages_.families.front();
    const auto is_extension = [](const Requirement& companion) {
      return !find_framework_by_package(companion.name)->requires_same_cuda;
    };
    const auto extension = std::ranges::find_if(requested.companions, is_extension);
    std::vector<std::tuple<bool, Version, Version, std::string>> ranked_images;
    for (const std::string& name : request_->catalogue.list_recommended_images()) {
      const SystemComponents& components = *request_->catalogue.find_image(name);
      if (request_->python && components.python != request_->python) continue;
      const Requirement main_package =
          parse_requirement(components.packages.empty() ? "" : components.packages.front());
      const Build* build = find_build_in_image(request_->catalogue, components, *requested.family);
      if (extension != requested.companions.end()) {
        if (main_package.name == extension->name &&
            extension->range.contains(main_package.range.get_lower_bound())) {
          ranked_images.emplace_back(true, main_package.range.get_lower_bound(), Version(), name);
        }
      } else if (build != nullptr && requested.range.contains(build->version)) {
        ranked_images.emplace_back(components.vendor_build == nullptr, build->version,
                                   components.cuda, name);
      }
    }
    std::ranges::sort(ranked_images, std::greater());
    BuildSearch search(request_->catalogue,
                       {.kind = Recipe::Kind::dockerfile, .is_self_contained = true},
                       requested.family, request_->machine);
    for (const auto& entry :
         requested_packages_.families.size() == 1 ? ranked_images : decltype(ranked_images)()) {
      if (auto alternative = search.try_image(std::get<std::string>(entry))) return alternative;
    }
    return search.first_degraded;
  }

  const SuggestRequest* request_;
  RequestedPackages requested_packages_;
};

std::vector<SelectedPackage> get_suggested_packages(const Alternative& alternative) {
  std::vector<SelectedPackage> selected_packages = alternative.get_recipe().image
                                                       ? alternative.plan->selected_packages
                                                       : alternative.get_added_packages();
  if (alternative.get_recipe().image) {
    std::erase_if(selected_packages,
                  [](const SelectedPackage& selected) { return !selected.is_direct; });
  }
  return selected_packages;
}

std::string format_alternative(const Alternative& alternative) {
  Strings labels;
  for (const SelectedPackage& selected : get_suggested_packages(alternative)) {
    if (selected.build->framework != nullptr) labels.push_back(selected.build->get_label());
  }
  return alternative.get_recipe().image ? alternative.get_recipe().image->name
                                        : format_list(labels);
}

void add_python_remark(const SuggestRequest& request, Strings& remarks) {
  SuggestRequest relaxed_request = request;
  relaxed_request.python = {};
  const auto best_alternative = SuggestionSolver(relaxed_request).solve();
  if (!best_alternative) return;
  relaxed_request.packages.push_back(parse_requirement(
      format_string("{}=={}.*", get_suggested_packages(*best_alternative).front().build->package,
                    get_suggested_packages(*best_alternative)
                        .front()
                        .build->version.get_major_minor()
                        .get_text())));
  std::vector<Version> python_versions = get_catalogue_metadata().python_versions;
  std::ranges::sort(python_versions);
  Strings working_versions;
  for (const Version& python : python_versions) {
    relaxed_request.python = python;
    if (SuggestionSolver(relaxed_request).solve()) working_versions.push_back(python.get_text());
  }
  const Build& build = *get_suggested_packages(*best_alternative).front().build;
  remarks.push_back(format_string("Python {} allows {} {}", format_list(working_versions, 8, "or"),
                                  build.get_framework_label(),
                                  build.version.get_major_minor().get_text()));
}

void add_gpu_remarks(const SuggestRequest& request, Strings& remarks) {
  SuggestRequest relaxed_request = request;
  const std::vector<Gpu>& gpus = request.machine.gpus;
  for (const Gpu& gpu : gpus.size() > 1 ? gpus : std::vector<Gpu>()) {
    relaxed_request.machine.gpus = {gpu};
    if (const auto alternative = SuggestionSolver(relaxed_request).solve()) {
      remarks.push_back(
          format_string("the {} alone allows {}", gpu.name, format_alternative(*alternative)));
    }
  }
  for (const GpuGeneration& generation : std::views::reverse(get_cuda_table().generations)) {
    if (gpus.size() > 1 || !generation.is_listed || generation.is_tegra ||
        generation.arch >= gpus.front().arch) {
      continue;
    }
    relaxed_request.machine.gpus = {{generation.arch.get_sm_name(), generation.arch}};
    if (!SuggestionSolver(relaxed_request).solve()) continue;
    return remarks.push_back(
        format_string("or use a GPU up to {}, such as {}", generation.name, generation.examples));
  }
}

Strings explain_conflict(const SuggestRequest& request) {
  Strings package_specs;
  for (const Requirement& package : request.packages) {
    package_specs.push_back(package.name + package.range.get_text());
  }
  Strings constraints;
  if (request.python) constraints.push_back("Python " + request.python.get_text());
  if (request.machine.driver) constraints.push_back("driver " + request.machine.driver.get_text());
  Strings remarks{format_string("no known {} of {} supports {}{}",
                                request.installer ? "build" : "image", format_list(package_specs),
                                format_gpu_list(request.machine.gpus),
                                constraints.empty() ? "" : " with " + format_list(constraints))};
  if (request.python) add_python_remark(request, remarks);
  SuggestRequest relaxed_request = request;
  relaxed_request.machine.driver = {};
  if (const auto alternative =
          request.machine.driver ? SuggestionSolver(relaxed_request).solve() : std::nullopt) {
    remarks.push_back(format_string("driver {} or later allows {}",
                                    alternative->minimum_driver.to_string(),
                                    format_alternative(*alternative)));
  }
  for (size_t index = 0; index < package_specs.size(); ++index) {
    relaxed_request = request;
    const bool has_range = !request.packages[index].range.get_text().empty();
    relaxed_request.packages[index].range = {};
    if (!has_range) {
      relaxed_request.packages.erase(relaxed_request.packages.begin() +
                                     static_cast<ptrdiff_t>(index));
    }
    const auto alternative =
        relaxed_request.packages.empty() ? std::nullopt : SuggestionSolver(relaxed_request).solve();
    if (alternative) {
      remarks.push_back(format_string("without the constraint {}: {}", package_specs[index],
                                      format_alternative(*alternative)));
    }
  }
  add_gpu_remarks(request, remarks);
  return remarks;
}

std::vector<Unchecked> list_uncatalogued_inputs(const SuggestRequest& request) {
  const std::string advice = "install a build, and run `cuvet check` on it";
  std::vector<Unchecked> uncatalogued = request.machine.unchecked;
  for (const Gpu& gpu : request.machine.gpus) {
    if (find_generation(gpu.arch) == nullptr || is_tegra(gpu.arch)) {
      uncatalogued.push_back({gpu.name, "the catalogue has no builds for this GPU; " + advice});
    }
  }
  for (const Requirement& package : request.packages) {
    const Framework* framework = find_framework_by_package(package.name);
    const FrameworkFamily* family = framework == nullptr ? nullptr : find_family(framework->module);
    const std::vector<Build>& builds = request.catalogue.get_builds(
        family == nullptr ? package.name : family->pip_packages.front(), Ecosystem::pip);
    if (family == nullptr &&
        matches_any_glob(get_catalogue_metadata().uncatalogued, package.name)) {
      uncatalogued.push_back({package.name, "not in the catalogue; " + advice});
    }
    if (!builds.empty() && package.range.get_lower_bound() > builds.front().version) {
      uncatalogued.push_back(
          {package.name + package.range.get_text(),
           format_string("the catalogue of {} ends at {}; {}", get_catalogue_metadata().date,
                         builds.front().version_text, advice)});
    }
  }
  if (request.python > std::ranges::max(get_catalogue_metadata().python_versions)) {
    uncatalogued.push_back(
        {"Python " + request.python.get_text(), "newer than the catalogue; " + advice});
  }
  return uncatalogued;
}

}  // namespace

Suggestion compute_suggestion(const SuggestRequest& request) {
  Suggestion suggestion{.verdict = Verdict::unknown,
                        .unchecked = list_uncatalogued_inputs(request),
                        .request = request,
                        .catalogue_date = get_catalogue_metadata().date};
  if (!suggestion.unchecked.empty()) return suggestion;
  SuggestionSolver solver(request);
  auto alternative = solver.solve();
  if (!alternative) {
    suggestion.verdict = Verdict::fails;
    suggestion.remarks = explain_conflict(request);
    return suggestion;
  }

  BuildSelection selection{get_suggested_packages(*alternative), alternative->plan.get(),
                           solver.get_requested_packages().other_packages};
  for (const SelectedPackage& selected : selection.selected_packages) {
    const Build& build = *selected.build;
    const Version cuda =
        build.framework == nullptr ? Version() : alternative->get_cuda_version(*build.framework);
    suggestion.packages.push_back(
        {build.package, build.version_text, build.release->variant, cuda});
  }
  for (const RequestedFamily& requested : solver.get_requested_packages().families) {
    if (!selection.selected_packages.front().build->is_conda()) continue;
    for (const Requirement& companion : requested.companions) {
      selection.unpinned_packages.push_back(companion.name);
    }
  }
  if (alternative->get_recipe().image) suggestion.image = alternative->get_recipe().image->name;
  suggestion.actions =
      request.installer ? make_install_actions(selection, *request.installer)
                        : ActionList{RunCommand{"docker run --gpus all -it " + suggestion.image}};
  suggestion.verdict = alternative->warnings.empty() ? Verdict::ok : Verdict::degraded;
  suggestion.remarks = alternative->warnings;
  suggestion.python = alternative->plan->python;
  suggestion.minimum_driver = alternative->minimum_driver;
  return suggestion;
}

}  // namespace cuvet
