#include "resolve/dependencies.hpp"

#include <set>

namespace cuvet {
namespace {

// Whether other frameworks extend `framework`, as torchvision extends PyTorch. Such a framework is
// evaluated in its own right, even if another package depends on it.
bool has_extension_framework(const Framework* framework) {
  return framework != nullptr &&
         std::ranges::any_of(get_framework_table().frameworks, [&](const Framework& other) {
           return other.extends == framework->module;
         });
}

// The names of `root_package` and of its installed transitive dependencies.
std::set<std::string> compute_dependency_closure(
    const Package& root_package,
    const std::multimap<std::string, const Package*>& packages_by_name) {
  // A package is visited once for its base requirements (the extra "") and once for each extra.
  using NameAndExtra = std::pair<std::string, std::string>;
  std::set<NameAndExtra> visited;
  std::set<std::string> names;
  for (std::vector<NameAndExtra> pending{{root_package.name, ""}}; !pending.empty();) {
    const NameAndExtra current = pending.back();
    pending.pop_back();
    if (!visited.insert(current).second) continue;
    const auto [begin, end] = packages_by_name.equal_range(current.first);
    for (auto entry = begin; entry != end; ++entry) {
      names.insert(current.first);
      for (const Requirement& requirement : entry->second->requirements) {
        if (requirement.required_by_extra != current.second) continue;
        pending.emplace_back(requirement.name, "");
        for (const std::string& extra : requirement.extras) {
          pending.emplace_back(requirement.name, extra);
        }
      }
    }
  }
  return names;
}

}  // namespace

std::map<std::string, const Framework*> find_framework_dependencies(
    const PythonEnvironment& environment) {
  std::multimap<std::string, const Package*> packages_by_name;
  for (const Package& package : environment.packages) {
    packages_by_name.emplace(package.name, &package);
  }

  std::map<std::string, const Framework*> dependencies;
  for (const Package& root_package : environment.packages) {
    const Framework* framework = find_framework_by_package(root_package.name);
    if (framework == nullptr) continue;
    for (const std::string& name : compute_dependency_closure(root_package, packages_by_name)) {
      const Framework* package_framework = find_framework_by_package(name);
      if (package_framework != framework && !has_extension_framework(package_framework)) {
        dependencies.emplace(name, framework);
      }
    }
  }
  return dependencies;
}

const Package* find_dependent_package(const PythonEnvironment& environment,
                                      const Framework& framework) {
  for (const Package& package : environment.packages) {
    const Framework* package_framework = find_framework_by_package(package.name);
    if (package_framework == &framework ||
        (package_framework != nullptr && package_framework->extends == framework.module)) {
      continue;
    }
    for (const Requirement& requirement : package.requirements) {
      if (requirement.required_by_extra.empty() &&
          find_framework_by_package(requirement.name) == &framework) {
        return &package;
      }
    }
  }
  return nullptr;
}

}  // namespace cuvet
