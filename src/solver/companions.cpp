#include "solver/companions.hpp"

#include "knowledge/frameworks.hpp"

namespace cuvet {
namespace {

// The requirement of `build` on the framework that it extends, or nullopt.
std::optional<Requirement> find_base_requirement(const Build& build) {
  for (Requirement& requirement : build.get_requirements({})) {
    if (build.framework != nullptr && requirement.name == build.framework->extends) {
      return std::move(requirement);
    }
  }
  return std::nullopt;
}

}  // namespace

const Build* find_companion_build(const CatalogueView& catalogue, const Requirement& companion,
                                  const Version& base_version) {
  // An open range on the base is reliable only for the latest releases, which use a stable ABI.
  bool is_latest = true;
  const Build* previous = nullptr;
  for (const Build& build : catalogue.get_builds(companion.name, Ecosystem::pip)) {
    if (previous != nullptr && previous->version_text == build.version_text) continue;
    previous = &build;
    if (!is_latest && !companion.range.contains(build.version)) continue;
    const Requirement base_requirement = find_base_requirement(build).value_or(Requirement());
    is_latest = is_latest && base_requirement.get_exact_version().empty();
    const bool is_intended = is_latest ? base_version >= build.release->base_version
                                       : !base_requirement.get_exact_version().empty();
    if (is_intended && base_requirement.range.contains(base_version) &&
        companion.range.contains(build.version)) {
      return &build;
    }
  }
  return nullptr;
}

}  // namespace cuvet
