#include "search/replacements.hpp"

namespace cuvet {
namespace {

int compute_version_distance(const Version& a, const Version& b) {
  return std::abs((a.major() - b.major()) * 30 + a.minor() - b.minor());
}

class ReplacementFinder {
 public:
  ReplacementFinder(const SearchBaseline& baseline, const Machine& machine,
                    const FixConstraints& constraints)
      : baseline_(&baseline),
        root_(baseline.root),
        constraints_(&constraints),
        catalogue_(&baseline.software->catalogue),
        search_(*catalogue_, baseline.base_recipe, baseline.family, machine,
                &baseline.original_recipe) {
    for (Requirement companion : baseline.companions) {
      const Requirement* constraint = find_constraint(find_framework_by_package(companion.name));
      if (constraint == nullptr || !constraint->range.get_text().empty()) {
        companion.range = constraint == nullptr ? VersionRange() : constraint->range;
      }
      search_.companions.push_back(std::move(companion));
    }
    if (baseline.family != nullptr) collect_candidate_builds();
  }

  std::vector<BuildReplacement> find_replacements() {
    std::vector<BuildReplacement> replacements = find_valid_replacements();
    if (replacements.empty() && search_.first_degraded) {
      replacements.push_back({*search_.first_degraded});
    }
    for (BuildReplacement& replacement : replacements) {
      replacement.has_new_api = std::ranges::any_of(
          replacement.alternative.plan->selected_packages, [&](const SelectedPackage& selected) {
            return baseline_->family != nullptr && selected.build->framework == root_->framework &&
                   has_new_api(*selected.build);
          });
    }
    return replacements;
  }

 private:
  using Builds = std::vector<const Build*>;

  std::vector<BuildReplacement> find_valid_replacements() {
    std::vector<BuildReplacement> replacements;
    const auto add_replacement = [&](std::optional<Alternative> found) {
      if (found) replacements.push_back({std::move(*found)});
    };
    if (baseline_->family == nullptr || baseline_->is_preinstalled) {
      add_replacement(try_sibling_images());
    }
    if (replacements.empty()) add_replacement(try_builds(same_api_builds_));
    if (!replacements.empty() || baseline_->family == nullptr) return replacements;
    add_replacement(try_cuda_images(same_api_builds_));
    if (!constraints_->keeps_python && baseline_->python) add_python_replacement(replacements);
    const size_t previous_count = replacements.size();
    add_replacement(try_builds(new_api_builds_));
    if (replacements.size() == previous_count) add_replacement(try_cuda_images(new_api_builds_));
    return replacements;
  }

  [[nodiscard]] const Requirement* find_constraint(const Framework* framework) const {
    const auto found =
        std::ranges::find_if(constraints_->packages, [&](const Requirement& constraint) {
          return find_framework_by_package(constraint.name) == framework;
        });
    return found == constraints_->packages.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool is_allowed(const Build& build) const {
    const Requirement* constraint = find_constraint(root_->framework);
    if (build.is_withdrawn() && build.version != root_->version) return false;
    if (constraint == nullptr) return true;
    return constraint->range.get_text().empty()
               ? build.version.get_leading_fields(root_->version.size()) == root_->version
               : constraint->range.contains(build.version);
  }

  [[nodiscard]] bool has_new_api(const Build& build) const {
    const Version& new_api_version = baseline_->family->breaking_version;
    return new_api_version && root_->version &&
           (build.version >= new_api_version) != (root_->version >= new_api_version);
  }

  // Sort key, nearest first. If the current version is unknown, the newest build sorts first.
  [[nodiscard]] auto compute_distance_key(const Build& build) const {
    const Version& current_version = root_->version;
    return std::tuple(
        current_version && build.version != current_version,
        current_version ? compute_version_distance(build.version, current_version) : 0,
        build.is_conda() != root_->from_conda, current_version && build.version < current_version);
  }

  void collect_candidate_builds() {
    Builds candidates = search_.list_candidate_builds(Ecosystem::pip);
    if (root_->from_conda) {
      std::ranges::copy(search_.list_candidate_builds(Ecosystem::conda),
                        std::back_inserter(candidates));
    }
    std::ranges::stable_sort(candidates, [&](const Build* a, const Build* b) {
      if (compute_distance_key(*a) != compute_distance_key(*b)) {
        return compute_distance_key(*a) < compute_distance_key(*b);
      }
      if (a->version != b->version) return a->version > b->version;
      const auto compute_cuda_major_distance = [&](const Build* build) {
        return root_->cuda ? std::abs(build->release->cuda.major() - root_->cuda.major()) : 0;
      };
      return compute_cuda_major_distance(a) < compute_cuda_major_distance(b);
    });
    for (const Build* build : candidates) {
      if (is_allowed(*build)) {
        (has_new_api(*build) ? new_api_builds_ : same_api_builds_).push_back(build);
      }
    }
  }

  // The installed files show that this exact build fails, which overrides the catalogue.
  [[nodiscard]] bool is_installed_build(const Alternative& found) const {
    const std::vector<SelectedPackage> added_packages = found.get_added_packages();
    return !baseline_->software->install_plan && !root_->is_cpu_only &&
           added_packages.front().build->version == root_->version &&
           added_packages.front().build->is_conda() == root_->from_conda &&
           !added_packages.front().build->is_third_party() &&
           found.get_cuda_version(*root_->framework).get_leading_fields(root_->cuda.size()) ==
               root_->cuda &&
           std::ranges::none_of(added_packages, [](const SelectedPackage& selected) {
             return selected.build->framework == nullptr;
           });
  }

  [[nodiscard]] bool satisfies_python_constraint(const Alternative& found) const {
    return !constraints_->keeps_python || !baseline_->python ||
           found.plan->python == baseline_->python;
  }

  std::optional<Alternative> try_builds(const Builds& builds) {
    for (const Build* build : builds) {
      auto found = search_.try_build(*build, baseline_->python);
      if (found && !is_installed_build(*found)) return found;
    }
    return std::nullopt;
  }

  void add_python_replacement(std::vector<BuildReplacement>& replacements) {
    std::optional<BuildReplacement> replacement;
    for (const Build* build : same_api_builds_) {
      if (replacement &&
          build->version.get_major_minor() != replacement->alternative.get_added_packages()
                                                  .front()
                                                  .build->version.get_major_minor()) {
        break;
      }
      for (const Version& python : get_catalogue_metadata().python_versions) {
        if (python == baseline_->python ||
            (replacement && contains(replacement->python_versions, python)) ||
            !build->supports_python(python)) {
          continue;
        }
        auto found = search_.try_build(*build, python);
        if (!found || is_installed_build(*found)) continue;
        if (!replacement) replacement = {std::move(*found)};
        replacement->python_versions.push_back(python);
      }
    }
    if (!replacement) return;
    std::ranges::sort(replacement->python_versions);
    replacements.push_back(std::move(*replacement));
  }

  // Returns the nvidia/cuda images, nearest to `cuda` first; only -devel ones if nvcc is needed.
  [[nodiscard]] Strings list_nearest_cuda_images(const Version& cuda) const {
    const SystemComponents* current_image = baseline_->software->install_plan->image;
    const bool needs_compilers = (current_image != nullptr &&
                                  current_image->provided_components.contains(Component::nvcc)) ||
                                 !baseline_->base_recipe.compilations.empty();
    Strings images;
    std::ranges::copy_if(catalogue_->list_recommended_images(), std::back_inserter(images),
                         [&](const std::string& image) {
                           return image.starts_with("nvidia/cuda:") &&
                                  (!needs_compilers || image.contains("-devel"));
                         });
    std::ranges::stable_sort(images, {}, [&](const std::string& image) {
      return compute_version_distance(Version(image.substr(image.find(':') + 1)), cuda);
    });
    return images;
  }

  std::optional<Alternative> try_cuda_images(const Builds& builds) {
    if (!baseline_->base_recipe.image || baseline_->is_preinstalled) return std::nullopt;
    for (const Build* build : builds) {
      const Version& cuda = build->release->cuda ? build->release->cuda : root_->cuda;
      for (const std::string& image : list_nearest_cuda_images(cuda)) {
        if (Version(image.substr(image.find(':') + 1)).major() != cuda.major()) continue;
        if (auto found = search_.try_build(*build, {}, image);
            found && satisfies_python_constraint(*found)) {
          return found;
        }
      }
    }
    return std::nullopt;
  }

  // Prefers images from the publisher of the current image.
  std::optional<Alternative> try_sibling_images() {
    Strings images = list_nearest_cuda_images(root_->cuda);
    if (baseline_->family != nullptr) {
      const auto find_image_build = [&](const std::string& image) {
        return find_build_in_image(*catalogue_, *catalogue_->find_image(image), *baseline_->family);
      };
      const std::string current_image = normalize_image_name(baseline_->base_recipe.image->name);
      images = catalogue_->list_recommended_images();
      std::erase_if(images, [&](const std::string& image) {
        return image.starts_with("nvidia/cuda:") || find_image_build(image) == nullptr ||
               !is_allowed(*find_image_build(image));
      });
      std::ranges::stable_sort(images, {}, [&](const std::string& image) {
        return std::tuple(has_new_api(*find_image_build(image)),
                          !image.starts_with(current_image.substr(0, current_image.find(':'))),
                          compute_distance_key(*find_image_build(image)));
      });
    }
    for (const std::string& image : images) {
      if (auto found = search_.try_image(image); found && satisfies_python_constraint(*found)) {
        return found;
      }
    }
    return std::nullopt;
  }

  const SearchBaseline* baseline_;
  const Root* root_;
  const FixConstraints* constraints_;
  const CatalogueView* catalogue_;
  BuildSearch search_;
  Builds same_api_builds_;
  Builds new_api_builds_;
};

}  // namespace

std::vector<BuildReplacement> find_nearest_replacements(const SearchBaseline& baseline,
                                                        const Machine& machine,
                                                        const FixConstraints& constraints) {
  return ReplacementFinder(baseline, machine, constraints).find_replacements();
}

}  // namespace cuvet
