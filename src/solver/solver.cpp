#include "solver/solver.hpp"

#include <ranges>

#include "knowledge/frameworks.hpp"

namespace cuvet {
namespace {

constexpr int k_max_attempts = 5000;

struct PendingRequirement {
  Requirement requirement;
  const PackageRequest* request;
  Ecosystem ecosystem;
  const std::vector<Build>* builds;  // of the required package
  bool is_direct;
  bool is_pinned;

  [[nodiscard]] bool is_framework() const {
    return !builds->empty() && builds->front().framework != nullptr;
  }
};

// The position of the first package index of `request` that has `build`, or the index count.
size_t get_index_rank(const Build& build, const PackageRequest& request) {
  const auto provides_build = [&](const PackageIndex& package_index) {
    return build.is_on_index(package_index);
  };
  return std::ranges::find_if(request.indexes, provides_build) - request.indexes.begin();
}

bool uses_uncatalogued_index(const Framework& framework, const PackageRequest& request) {
  return std::ranges::any_of(request.indexes, [&](const PackageIndex& index) {
    return index.kind == PackageIndex::Kind::uncatalogued &&
           (index.name.empty() || index.name == framework.module ||
            index.name == framework.extends);
  });
}

// The variant pages of a vendor index also mirror other packages, rebuilt for the CUDA release of
// the page.
bool may_be_mirrored(const Build& build, const PackageRequest& request) {
  const std::string variant = request.indexes.front().variant.value_or("");
  const int digits = variant.starts_with("cu") ? Version(variant.substr(2)).major() : 0;
  return !request.is_conda() && (digits == 0 || build.framework->extends.empty() ||
                                 build.release->cuda.major() == digits / 10);
}

// PEP 440 orders local versions as text, and after no local version: +cu92 > +cu118 > +cpu > none.
// Only PyPI publishes a build without its local version.
std::string_view get_local_version(const Build& build, const PackageRequest& request) {
  const bool has_local_version = std::ranges::any_of(
      request.indexes,
      [&](const PackageIndex& index) { return !index.is_pypi() && build.is_on_index(index); });
  return has_local_version ? std::string_view(build.release->variant) : "";
}

std::vector<const Build*> get_candidate_builds(const PendingRequirement& pending,
                                               const Version& python) {
  const PackageRequest& request = *pending.request;
  const auto is_in_request_indexes = [&](const Build& build) {
    return get_index_rank(build, request) < request.indexes.size();
  };
  const bool ignores_indexes =
      !pending.is_framework() || !pending.builds->front().framework->secondary_feature.empty() ||
      (pending.ecosystem == Ecosystem::pip && !pending.requirement.variant.empty());
  const bool is_listed =
      ignores_indexes || std::ranges::any_of(*pending.builds, is_in_request_indexes);
  std::vector<const Build*> builds;
  for (const Build& build : *pending.builds) {
    if (!build.satisfies_requirement(pending.requirement) || !build.supports_python(python)) {
      continue;
    }
    if (ignores_indexes ||
        (!uses_uncatalogued_index(*build.framework, request) &&
         (is_listed ? is_in_request_indexes(build) : may_be_mirrored(build, request)))) {
      builds.push_back(&build);
    }
  }
  if (ignores_indexes || request.indexes.size() == 1) return builds;
  if (request.uses_first_index && !request.is_conda() && is_listed) {
    // uv searches no further index once one has the package.
    const size_t first_rank =
        std::ranges::min(*pending.builds | std::views::transform([&](const Build& build) {
          return get_index_rank(build, request);
        }));
    std::erase_if(
        builds, [&](const Build* build) { return get_index_rank(*build, request) != first_rank; });
    return builds;
  }
  std::ranges::stable_sort(builds, [&](const Build* a, const Build* b) {
    if (request.uses_first_index) return get_index_rank(*a, request) < get_index_rank(*b, request);
    return std::tuple(a->version, get_local_version(*a, request)) >
           std::tuple(b->version, get_local_version(*b, request));
  });
  return builds;
}

bool pins_single_release(const PendingRequirement& pending) {
  const VersionRange& range = pending.requirement.range;
  if (!pending.is_pinned || range.contains(Version(9999, 0))) return false;
  Version matched_release;
  for (const Build& build : *pending.builds) {
    if (!range.contains(build.version)) continue;
    if (matched_release && matched_release != build.version.get_major_minor()) return false;
    matched_release = build.version.get_major_minor();
  }
  return true;
}

// Lower values are resolved first: they constrain the other requirements most.
int get_resolution_priority(const PendingRequirement& pending) {
  if (pending.is_framework()) return pending.requirement.variant.empty() ? 1 : 0;
  if (pending.builds->empty() || pending.builds->front().release->provided_components.empty()) {
    return 2;
  }
  return pending.requirement.name.contains("cudnn") ? 3 : 4;
}

class DependencySolver {
 public:
  DependencySolver(const CatalogueView& catalogue, const std::vector<SelectedPackage>& installed,
                   const Version& python, std::vector<PendingRequirement> constraints)
      : catalogue_(&catalogue),
        installed_(&installed),
        python_(&python),
        constraints_(std::move(constraints)) {}

  struct State {
    std::vector<PendingRequirement> pending_requirements;
    std::vector<SelectedPackage> selected_packages;
  };

  // Backtracks over framework builds. NVIDIA's packages are resolved last, when all their
  // constraints are known, so they need no backtracking.
  std::optional<std::vector<SelectedPackage>> solve(State state) {
    while (!state.pending_requirements.empty()) {
      const auto next =
          std::ranges::min_element(state.pending_requirements, {}, get_resolution_priority);
      const PendingRequirement pending = std::move(*next);
      state.pending_requirements.erase(next);
      if (const SelectedPackage* selection = find_selected_package(
              state.selected_packages, pending.requirement.name, pending.ecosystem)) {
        if (!selection->build->satisfies_requirement(pending.requirement)) return std::nullopt;
        merge_requirement(state, selection - state.selected_packages.data(), pending);
      } else if (pending.is_framework()) {
        return select_framework_build(state, pending);
      } else if (const auto builds = get_candidates(state, pending); !builds.empty()) {
        const auto best = std::ranges::find_if(builds, [&](const Build* build) {
          return has_satisfiable_dependencies(state, *build) && matches_cuda_major(state, *build);
        });
        add_selection(state, pending, best == builds.end() ? *builds.front() : **best);
      } else if (!get_candidate_builds(pending, {}).empty()) {
        return std::nullopt;
      }
    }
    return std::move(state.selected_packages);
  }

 private:
  std::optional<std::vector<SelectedPackage>> select_framework_build(
      const State& state, const PendingRequirement& pending) {
    for (const Build* build : get_candidates(state, pending)) {
      if (++attempt_count_ > k_max_attempts) break;
      if (!has_satisfiable_dependencies(state, *build)) continue;
      State branch = state;
      add_selection(branch, pending, *build);
      if (auto selected_packages = solve(std::move(branch))) return selected_packages;
    }
    // A transitive helper package with no matching catalogue build does not block the solution.
    const bool is_optional = !pending.is_direct &&
                             !pending.builds->front().framework->secondary_feature.empty() &&
                             get_candidate_builds(pending, *python_).empty();
    return is_optional ? solve(state) : std::nullopt;
  }

  [[nodiscard]] bool satisfies_constraints(const State& state, const Build& build) const {
    const auto allows_build = [&](const PendingRequirement& other) {
      return other.requirement.name != build.package || other.ecosystem != build.get_ecosystem() ||
             build.satisfies_requirement(other.requirement);
    };
    return std::ranges::all_of(state.pending_requirements, allows_build) &&
           std::ranges::all_of(constraints_, allows_build);
  }

  // conda restricts an environment to one CUDA major version.
  static bool matches_cuda_major(const State& state, const Build& build) {
    const int major = build.release->cuda.major();
    const auto pins_other_major = [&](const PendingRequirement& pending) {
      const Version lowest = pending.requirement.range.get_lower_bound();
      return pending.ecosystem == Ecosystem::conda &&
             pending.requirement.name.starts_with("cuda") && lowest && lowest.major() != major;
    };
    const auto has_other_major = [&](const SelectedPackage& selection) {
      return selection.build->is_conda() && selection.build->release->cuda &&
             selection.build->release->cuda.major() != major;
    };
    return !build.is_conda() ||
           (std::ranges::none_of(state.pending_requirements, pins_other_major) &&
            std::ranges::none_of(state.selected_packages, has_other_major));
  }

  [[nodiscard]] bool has_satisfiable_dependencies(const State& state, const Build& build) const {
    return std::ranges::all_of(build.get_requirements({}), [&](const Requirement& requirement) {
      if (const SelectedPackage* selection = find_selected_package(
              state.selected_packages, requirement.name, build.get_ecosystem())) {
        return selection->build->satisfies_requirement(requirement);
      }
      bool is_known = false;
      for (const Build& other : catalogue_->get_builds(requirement.name, build.get_ecosystem())) {
        if (!other.satisfies_requirement(requirement)) continue;
        if (satisfies_constraints(state, other)) return true;
        is_known = true;
      }
      return !is_known;
    });
  }

  [[nodiscard]] std::vector<const Build*> get_candidates(const State& state,
                                                         const PendingRequirement& pending) const {
    std::vector<const Build*> builds = get_candidate_builds(pending, *python_);
    const SelectedPackage* existing =
        find_selected_package(*installed_, pending.requirement.name, pending.ecosystem);
    if (existing != nullptr && existing->build->satisfies_requirement(pending.requirement) &&
        !(pending.is_direct && pending.request->is_upgrade)) {
      builds.insert(builds.begin(), existing->build);
    }
    std::erase_if(builds,
                  [&](const Build* build) { return !satisfies_constraints(state, *build); });
    return builds;
  }

  void add_selection(State& state, const PendingRequirement& pending, const Build& build) const {
    const auto existing = std::ranges::find(*installed_, &build, &SelectedPackage::build);
    state.selected_packages.push_back(
        existing == installed_->end() ? SelectedPackage{&build, pending.request} : *existing);
    state.selected_packages.back().extras.clear();
    state.selected_packages.back().is_pinned |=
        std::ranges::any_of(constraints_, [&](const PendingRequirement& constraint) {
          return constraint.requirement.name == build.package && pins_single_release(constraint);
        });
    merge_requirement(state, state.selected_packages.size() - 1, pending, true);
  }

  void merge_requirement(State& state, size_t index, const PendingRequirement& pending,
                         bool is_new = false) const {
    SelectedPackage& selection = state.selected_packages[index];
    selection.is_pinned =
        selection.is_pinned || (pending.is_framework() && pins_single_release(pending));
    if (pending.is_direct && !selection.is_direct) selection.request = pending.request;
    selection.is_direct = selection.is_direct || pending.is_direct;
    for (const std::string& extra : pending.requirement.extras) {
      is_new = is_new || !contains(selection.extras, extra);
      append_unique(selection.extras, extra);
    }
    if (!is_new || pending.request->skips_dependencies) return;
    for (Requirement& requirement : selection.build->get_requirements(selection.extras)) {
      const Ecosystem ecosystem = selection.build->get_ecosystem();
      const std::vector<Build>& builds = catalogue_->get_builds(requirement.name, ecosystem);
      state.pending_requirements.push_back({std::move(requirement), pending.request, ecosystem,
                                            &builds, false, selection.is_pinned});
    }
  }

  const CatalogueView* catalogue_;
  const std::vector<SelectedPackage>* installed_;
  const Version* python_;
  std::vector<PendingRequirement> constraints_;
  int attempt_count_ = 0;
};

PendingRequirement make_pending_requirement(const CatalogueView& catalogue,
                                            const PackageRequest& request) {
  return {request.requirement,
          &request,
          request.get_ecosystem(),
          &catalogue.get_builds(request.requirement.name, request.get_ecosystem()),
          true,
          !request.is_conditional};
}

}  // namespace

const SelectedPackage* find_selected_package(const std::vector<SelectedPackage>& selected_packages,
                                             const std::string& package, Ecosystem ecosystem) {
  // A framework is the same from pip and from conda. NVIDIA's packages are not.
  const std::string_view canonical_package = resolve_package_alias(package);
  const auto found = std::ranges::find_if(selected_packages, [&](const SelectedPackage& selection) {
    return selection.build->canonical_package == canonical_package &&
           (selection.build->framework != nullptr || selection.build->get_ecosystem() == ecosystem);
  });
  return found == selected_packages.end() ? nullptr : &*found;
}

std::vector<const Build*> get_candidate_builds(const CatalogueView& catalogue,
                                               const PackageRequest& request,
                                               const Version& python) {
  return get_candidate_builds(make_pending_requirement(catalogue, request), python);
}

std::optional<std::vector<SelectedPackage>> solve_requests(
    const CatalogueView& catalogue, std::span<const PackageRequest* const> requests,
    const std::vector<SelectedPackage>& installed, const Version& python) {
  DependencySolver::State state;
  std::vector<PendingRequirement> constraints;
  for (const PackageRequest* request : requests) {
    (request->is_constraint ? constraints : state.pending_requirements)
        .push_back(make_pending_requirement(catalogue, *request));
  }
  auto selected_packages = DependencySolver(catalogue, installed, python, std::move(constraints))
                               .solve(std::move(state));
  if (!selected_packages) return selected_packages;
  std::vector<SelectedPackage> all_packages;
  std::ranges::copy_if(installed, std::back_inserter(all_packages),
                       [&](const SelectedPackage& selection) {
                         return find_selected_package(*selected_packages, selection.build->package,
                                                      selection.build->get_ecosystem()) == nullptr;
                       });
  all_packages.append_range(*selected_packages);
  return all_packages;
}

}  // namespace cuvet
