#include "knowledge/packages.hpp"

#include "facts/requirement.hpp"
#include "knowledge/row_conversion.hpp"

namespace cuvet {

Strings get_gpu_dependencies(const std::string& package) {
  for (const data::DependentRow& row : data::k_recommendations.dependents) {
    if (contains(row.packages, package)) return copy_strings(row.dependencies);
  }
  return {};
}

DependencyClass classify_dependencies(const std::string& package, Ecosystem ecosystem) {
  const auto list_sorted_names = [](std::span<const data::PackageListRow> rows) {
    Strings names;
    for (const data::PackageListRow& row : rows) {
      for (const std::string& name : copy_tokens(row.packages)) {
        names.push_back(name.contains('_') || name.contains('.') ? normalize_package_name(name)
                                                                 : name);
      }
    }
    std::ranges::sort(names);
    return names;
  };
  static const Strings k_independent = list_sorted_names(data::k_packages.independent);
  static const Strings k_independent_conda = list_sorted_names(data::k_packages.independent_conda);
  static const Strings k_unbounded = list_sorted_names(data::k_packages.unbounded);
  static const Strings k_constraining = list_sorted_names(data::k_packages.constraining);
  if (std::ranges::binary_search(k_independent, package) ||
      (ecosystem == Ecosystem::conda && std::ranges::binary_search(k_independent_conda, package))) {
    return DependencyClass::independent;
  }
  if (std::ranges::binary_search(k_unbounded, package)) return DependencyClass::unbounded;
  return matches_any_glob(k_constraining, package) ? DependencyClass::constraining
                                                   : DependencyClass::unknown;
}

}  // namespace cuvet
