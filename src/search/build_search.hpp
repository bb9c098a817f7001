#pragma once

#include <set>

#include "engine/evaluate.hpp"
#include "solver/install_plan.hpp"

// Tests catalogue builds and images by running the rules on a recipe that contains them.
namespace cuvet {

// A candidate recipe that passed the rules.
struct Alternative {
  std::shared_ptr<const InstallPlan> plan;
  MinimumDriver minimum_driver;
  Strings warnings;

  [[nodiscard]] const Recipe& get_recipe() const { return *plan->recipe; }
  // Returns the packages that the search added to the recipe.
  [[nodiscard]] std::vector<SelectedPackage> get_added_packages() const;
  // Returns the CUDA version of the package that contains the GPU code of `framework`; empty if
  // none.
  [[nodiscard]] Version get_cuda_version(const Framework& framework) const;
};

class BuildSearch {
 public:
  // `base_recipe` excludes `family`. If `original_recipe` is not null, faults outside `family` in
  // either recipe are pre-existing, and do not reject a candidate.
  BuildSearch(CatalogueView catalogue, Recipe base_recipe, const FrameworkFamily* family,
              Machine machine, const Recipe* original_recipe = nullptr);

  std::vector<Requirement> companions;
  // The first candidate that was rejected only for a `ptx-jit-only` warning.
  std::optional<Alternative> first_degraded;

  // Returns the family's builds that may support the machine, newest first.
  [[nodiscard]] std::vector<const Build*> list_candidate_builds(Ecosystem ecosystem) const;
  // Returns nullopt if `build` fails the rules. A non-empty `python` or `image` overrides the
  // recipe's.
  std::optional<Alternative> try_build(const Build& build, const Version& python = {},
                                       const std::string& image = "");
  std::optional<Alternative> try_image(const std::string& image);

 private:
  [[nodiscard]] bool may_support_machine(const Version& cuda) const;
  [[nodiscard]] bool may_support_machine(const Build& build) const;
  [[nodiscard]] std::optional<Recipe> make_recipe(const Build& build, const Strings& extras) const;
  std::optional<Alternative> try_with_extra_libraries(Recipe recipe, const Build& build);
  std::optional<Alternative> evaluate_recipe(
      const Recipe& recipe, std::shared_ptr<const InstallPlan>* solved_plan = nullptr);
  void add_baseline_faults(const Recipe& recipe);

  CatalogueView catalogue_;
  Recipe base_recipe_;
  const FrameworkFamily* family_;
  Machine machine_;
  Diagnostics baseline_faults_;
  std::set<std::tuple<const Release*, std::string, std::string>>
      failed_candidates_;  // release, Python version, image name
  int attempt_count_ = 0;
};

// Returns the build of `family` that is preinstalled in `image`, or null.
const Build* find_build_in_image(const CatalogueView& catalogue, const SystemComponents& image,
                                 const FrameworkFamily& family);

}  // namespace cuvet
