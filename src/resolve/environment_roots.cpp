#include "resolve/environment_roots.hpp"

#include <set>

#include "resolve/dependencies.hpp"
#include "resolve/framework_root.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

struct ImportedFrameworks {
  BaseFrameworks imported;
  std::vector<Installation> unrecognised;  // installed, but the layout differs from the table

  [[nodiscard]] std::shared_ptr<const Root> find_by_module(const std::string& module) const {
    for (const auto& root : imported) {
      if (root->framework->module == module) return root;
    }
    return nullptr;
  }
};

ImportedFrameworks import_frameworks(const ResolveContext& context, bool only_link_targets) {
  ImportedFrameworks frameworks;
  for (const Framework& framework : get_framework_table().frameworks) {
    if (only_link_targets && framework.libraries.empty()) continue;
    if (!framework.replaced_by.empty() && frameworks.find_by_module(framework.replaced_by)) {
      continue;
    }
    const auto installation = find_installation(context, framework);
    if (!installation) continue;
    const auto base = frameworks.find_by_module(framework.extends.empty() ? framework.imports
                                                                          : framework.extends);
    if (auto root = make_framework_root(context, *installation, base)) {
      frameworks.imported.push_back(std::make_shared<Root>(std::move(*root)));
    } else {
      frameworks.unrecognised.push_back(*installation);
    }
  }
  return frameworks;
}

bool is_required_by_other_framework(const Root& root, const BaseFrameworks& imported) {
  return std::ranges::any_of(imported, [&](const auto& other) {
    return contains(other->framework->required_modules, root.framework->module);
  });
}

// Numba, for example, is usually installed by users who do not use its CUDA target.
bool is_installed_for_cpu_use(const Root& root, const ResolveContext& context) {
  if (!root.framework->allows_cpu_only) return false;
  if (root.is_cpu_only) return true;
  const auto is_tool_missing = [](const Tool& tool) { return tool.candidates.empty(); };
  return !root.tools.empty() &&
         (std::ranges::all_of(root.tools, is_tool_missing) ||
          find_dependent_package(context.get_environment(), *root.framework) != nullptr);
}

// Whether the root is a CPU-only distribution, which is deliberate next to a GPU framework.
bool is_cpu_only_package(const Root& root) {
  return root.overwritten_by == nullptr && root.package != nullptr &&
         contains(root.framework->cpu_packages, root.package->name);
}

// A framework installed as a dependency can fail without stopping the user's job.
void mark_secondary_frameworks_optional(
    const ResolveContext& context, const ImportedFrameworks& frameworks,
    const std::map<std::string, const Framework*>& framework_dependencies,
    std::vector<Root>& roots) {
  const auto is_primary = [](const Root& root) {
    return root.framework == nullptr ? root.feature.empty()
                                     : root.framework->secondary_feature.empty();
  };
  const bool has_gpu_root = std::ranges::any_of(
      roots, [&](const Root& root) { return !root.is_cpu_only && is_primary(root); });
  const auto primary_root = std::ranges::find_if(roots, is_primary);
  for (Root& root : roots) {
    if (root.framework == nullptr) continue;
    if (!root.framework->secondary_feature.empty() && primary_root != roots.end()) {
      root.family = primary_root->family;
    }
    if (is_required_by_other_framework(root, frameworks.imported)) continue;
    const Framework* const* dependent_framework =
        root.package == nullptr ? nullptr
                                : find_map_value(framework_dependencies, root.package->name);
    if (!root.framework->secondary_feature.empty()) {
      if (primary_root != roots.end()) root.feature = root.framework->secondary_feature;
    } else if (root.is_cpu_only && !root.base) {
      const Package* dependent_package =
          find_dependent_package(context.get_environment(), *root.framework);
      const bool has_gpu_extension = std::ranges::any_of(roots, [&](const Root& other) {
        return other.base && other.base->framework == root.framework && !other.is_cpu_only;
      });
      if (has_gpu_root && dependent_package != nullptr && !has_gpu_extension) {
        root.feature = format_string("GPU speed in {}", dependent_package->name);
      } else if (has_gpu_root && is_cpu_only_package(root)) {
        root.feature = "running its own models on the GPU";
      }
    } else if (dependent_framework != nullptr) {
      root.feature =
          format_string("{}'s use of {}", (*dependent_framework)->name, root.framework->name);
    }
  }
}

bool is_covered_by_framework_table(const Package& package, const ImportedFrameworks& frameworks) {
  for (const Installation& installation : frameworks.unrecognised) {
    if (contains(installation.packages, &package)) return false;
  }
  // A package whose module is missing, or shadowed by an earlier one, loads nothing.
  return find_framework_by_package(package.name) != nullptr ||
         find_library_by_package(package.name) != nullptr;
}

// A framework declares the packages of all its optional backends, and imports them on demand.
void add_dependency_roots(const ResolveContext& context, const Package& package,
                          const Framework& dependent, const BaseFrameworks& bases, RootSet& roots) {
  RootSet package_roots;
  add_package_roots(context, package, bases, GpuFilePolicy::skip, package_roots);
  if (!package.error.empty()) {
    package_roots.unchecked.push_back({package.get_label(), package.error});
  }
  if (!package.gpu_files.empty()) {
    package_roots.unchecked.push_back(
        {package.get_label(),
         format_string("{} loads its {} on demand; --package {} evaluates them", dependent.name,
                       format_count(package.gpu_files.size(), "GPU code file"), package.name)});
  }
  for (Root& root : package_roots.list) {
    root.feature = format_string("{}'s use of {}", dependent.name, package.name);
    root.may_be_required = false;
    roots.list.push_back(std::move(root));
  }
  for (const Unchecked& entry : package_roots.unchecked) {
    roots.unchecked.push_back({entry.subject, entry.reason, false});
  }
}

void add_unknown_packages(const ResolveContext& context, const ImportedFrameworks& frameworks,
                          const Strings& selected_packages,
                          const std::map<std::string, const Framework*>& framework_dependencies,
                          RootSet& roots) {
  std::vector<const Package*> packages;
  std::set<std::string> names;
  Strings paths;
  for (const Package& package : context.get_environment().packages) {
    const bool is_requested =
        selected_packages.empty() || contains(selected_packages, package.name);
    if (!is_requested || is_covered_by_framework_table(package, frameworks) ||
        !names.insert(package.name).second) {
      continue;
    }
    packages.push_back(&package);
    for (const PackageFile& file : package.binaries) paths.push_back(file.path);
    paths.append_range(package.programs);
  }
  context.files->prefetch_binaries(paths);
  for (const Package* package : packages) {
    const Framework* const* dependent =
        selected_packages.empty() ? find_map_value(framework_dependencies, package->name) : nullptr;
    if (dependent != nullptr) {
      add_dependency_roots(context, *package, **dependent, frameworks.imported, roots);
      continue;
    }
    if (!package->error.empty()) roots.unchecked.push_back({package->get_label(), package->error});
    add_package_roots(context, *package, frameworks.imported, GpuFilePolicy::evaluate, roots);
  }

  for (const Installation& installation : frameworks.unrecognised) {
    const Framework& framework = *installation.framework;
    const bool is_evaluated = std::ranges::any_of(roots.list, [&](const Root& root) {
      return contains(installation.packages, root.package);
    });
    // An extension may have no native code; a standalone framework always has some.
    if (!is_evaluated && framework.extends.empty() && framework.secondary_feature.empty() &&
        selected_packages.empty()) {
      roots.unchecked.push_back(
          {join_path(installation.site_directory, framework.module),
           format_string("{}'s library layout matches no known release", framework.name)});
    }
  }
}

Strings find_nvidia_files(const ResolveContext& context) {
  Strings paths;
  for (const Package& package : context.get_environment().packages) {
    if (find_library_by_package(package.name) == nullptr) continue;
    for (const PackageFile& file : package.binaries) paths.push_back(file.path);
  }
  if (!context.get_conda_prefix().empty()) {
    for (const std::string& path :
         context.files->expand_glob(join_path(context.get_conda_prefix(), "lib/lib*.so*"))) {
      if (is_library_name(get_file_name(path)) && find_nvidia_library(path) != nullptr) {
        paths.push_back(path);
      }
    }
  }
  for (const std::string& toolkit : context.list_likely_toolkits()) {
    // NVIDIA's wheels of CUDA 11 and 12 have ptxas, and no nvcc.
    std::string nvcc = join_path(toolkit, "bin/nvcc");
    if (context.files->find_binary(nvcc) == nullptr) nvcc = join_path(toolkit, "bin/ptxas");
    const bool is_in_environment = !context.get_environment().prefix.empty() &&
                                   is_inside(nvcc, context.get_environment().prefix);
    if (is_in_environment && context.get_environment().kind != PythonEnvironment::Kind::plain &&
        context.files->find_binary(nvcc) != nullptr) {
      paths.push_back(nvcc);
    }
  }
  return paths;
}

}  // namespace

bool matches_package_name(const std::string& root_id, const Framework* framework,
                          const std::string& name) {
  if (normalize_package_name(root_id) == name) return true;
  return framework != nullptr && (find_framework_by_package(name) == framework ||
                                  normalize_package_name(framework->name) == name);
}

bool matches_package_name(const Root& root, const std::string& name) {
  return matches_package_name(root.id, root.framework, name);
}

BaseFrameworks import_base_frameworks(const ResolveContext& context) {
  return import_frameworks(context, true).imported;
}

RootSet find_environment_roots(const ResolveContext& context, const Strings& selected_packages) {
  const ImportedFrameworks frameworks = import_frameworks(context, false);
  const auto framework_dependencies = find_framework_dependencies(context.get_environment());
  RootSet roots;
  add_unknown_packages(context, frameworks, selected_packages, framework_dependencies, roots);

  const auto is_requested_root = [&](const Root& root) {
    return std::ranges::any_of(selected_packages, [&](const std::string& name) {
      return matches_package_name(root, name);
    });
  };
  // A selected package also needs the frameworks that it depends on.
  std::vector<const Framework*> required_frameworks;
  for (const Root& root : roots.list) {
    if (root.base) required_frameworks.push_back(root.base->framework);
  }
  for (const auto& root : frameworks.imported) {
    if (!is_requested_root(*root)) continue;
    if (root->base) required_frameworks.push_back(root->base->framework);
    for (const std::string& module : root->framework->required_modules) {
      if (const auto required = frameworks.find_by_module(module)) {
        required_frameworks.push_back(required->framework);
      }
    }
  }
  std::vector<Root> framework_roots;
  for (const auto& root : frameworks.imported) {
    const bool is_included =
        selected_packages.empty()
            ? !is_installed_for_cpu_use(*root, context)
            : is_requested_root(*root) || contains(required_frameworks, root->framework);
    if (is_included) framework_roots.push_back(*root);
  }
  roots.list.insert(roots.list.begin(), framework_roots.begin(), framework_roots.end());

  if (selected_packages.empty()) {
    mark_secondary_frameworks_optional(context, frameworks, framework_dependencies, roots.list);
  }
  if (roots.list.empty() && selected_packages.empty()) {
    add_file_roots(context, find_nvidia_files(context), {}, roots);
  }
  return roots;
}

}  // namespace cuvet
