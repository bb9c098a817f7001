#include "resolve/software.hpp"

#include <set>

#include "resolve/activation.hpp"
#include "resolve/artifact_roots.hpp"
#include "resolve/environment_roots.hpp"
#include "resolve/mapped_roots.hpp"
#include "resolve/recipe_spec.hpp"
#include "resolve/synthesize.hpp"
#include "resolve/tools.hpp"

namespace cuvet {
namespace {

EnvironmentVariables make_target_variables(const Target& target,
                                           const EnvironmentVariables& shell_variables,
                                           const ActionList& pending_actions) {
  // The variables of a running process are used without activation.
  const bool needs_activation = target.environment && target.mapped_libraries.empty();
  EnvironmentVariables variables = needs_activation
                                       ? activate_environment(*target.environment, shell_variables)
                                       : shell_variables;
  variables.mapped_libraries = target.mapped_libraries;
  for (const Action& action : pending_actions) apply_action(action, variables);
  return variables;
}

RootSet find_roots(const ResolveContext& context, const ResolveOptions& options) {
  RootSet roots;
  if (context.target->is_machine_only()) return roots;
  if (context.target->artifact && !context.target->artifact->is_image()) {
    roots = find_artifact_roots(context, options.packages);
  } else if (context.target->files.empty() && context.target->environment) {
    roots = find_environment_roots(context, options.packages);
    if (options.packages.empty() && context.target->mapped_libraries.empty()) {
      add_non_package_roots(context, roots);
    }
  } else {
    add_file_roots(context, context.target->files, import_base_frameworks(context), roots);
    if (!options.packages.empty()) {
      std::erase_if(roots.list, [&](const Root& root) {
        return std::ranges::none_of(
            options.packages, [&](const auto& name) { return matches_package_name(root, name); });
      });
    }
  }
  if (!context.target->mapped_libraries.empty()) restrict_to_mapped_files(context, roots);
  if (roots.list.empty() && options.is_default_target && options.packages.empty()) {
    if (const auto nvcc = find_program(context, "nvcc")) {
      if (auto root = make_compiler_root(context, *nvcc)) roots.list.push_back(std::move(*root));
    }
  }
  return roots;
}

void read_gpu_code(FileIndex& files, const std::vector<Root>& roots, bool reads_shadowed_files) {
  std::vector<ContentsRequest> requests;
  for (const Root& root : roots) {
    root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
      if (!uses_cuda(object.get_binary())) return;
      // In a framework, only known libraries and objects with kernels need a full scan.
      const bool may_contain_gpu_code = object.get_binary().has_fatbin_section ||
                                        usage.library != nullptr ||
                                        root.kind != Root::Kind::framework;
      const BinaryScanScope search = get_required_scan_scope(
          object.get_binary(), usage.code_feature.empty() && may_contain_gpu_code);
      requests.push_back({&object.get_binary(), search});
      if (!reads_shadowed_files) return;
      for (const FileCandidate& candidate : object.shadowed) {
        requests.push_back({candidate.binary, search});
      }
    });
  }
  files.prefetch_contents(requests);
}

// Marks as optional the binaries that a package deliberately builds for fewer GPUs than its others.
void mark_specialised_binaries(std::vector<Root>& roots) {
  std::map<std::string, std::set<int>> targets_by_variant;
  for (const Root& root : roots) {
    if (root.framework != nullptr || root.package == nullptr || root.may_be_required) continue;
    root.for_each_object([&](const LoadedObject& object, const ObjectUsage& usage) {
      if (usage.library != nullptr || !object.get_binary().contents) return;
      for (const ModuleGroup& group : object.get_binary().contents->code) {
        for (const ImageStatistics& statistics : group.images) {
          if (!group.is_placeholder) {
            targets_by_variant[root.variant_key].insert(statistics.image.arch.number);
          }
        }
      }
    });
  }
  std::map<const Package*, size_t> max_target_count;
  for (const Root& root : roots) {
    max_target_count[root.package] =
        std::max(max_target_count[root.package], targets_by_variant[root.variant_key].size());
  }
  for (Root& root : roots) {
    if (root.framework != nullptr || root.package == nullptr || root.may_be_required) continue;
    if (targets_by_variant[root.variant_key].size() < max_target_count[root.package]) {
      if (root.feature.empty()) root.feature = "a part of " + root.package->name;
      root.is_specialised = true;
    }
  }
}

}  // namespace

Location Software::locate_file(const std::string& path) const {
  if (const Location* location = find_map_value(synthetic_paths, path)) return *location;
  if (const auto& artifact = target->artifact) {
    if (path == target->path) {
      return artifact->is_image() && path != "/"
                 ? Location::from_archive_member(artifact->name, path)
                 : Location::from_file(artifact->name);
    }
    return artifact->is_image() || !is_inside(path, artifact->root_directory)
               ? Location::from_file(path)
               : Location::from_archive_member(get_file_name(artifact->name),
                                               path.substr(artifact->root_directory.size() + 1));
  }
  const std::string base_directory =
      target->environment && !target->environment->prefix.empty() &&
              target->environment->kind != PythonEnvironment::Kind::plain
          ? target->environment->prefix
          : target->path;
  for (const std::string& directory : {base_directory, variables->working_directory}) {
    if (directory != "/" && is_inside(path, directory)) {
      return Location::from_file(path.substr(directory.size() + 1));
    }
  }
  return Location::from_file(path);
}

Software resolve_software(const std::shared_ptr<FileIndex>& host_files,
                          const std::shared_ptr<const Target>& target,
                          const EnvironmentVariables& host_variables,
                          const CatalogueView& catalogue, const ResolveOptions& options) {
  if (target->recipe) {
    const std::shared_ptr<const Recipe> recipe(target, &*target->recipe);
    return synthesize_software(make_recipe_spec(target, solve_recipe(catalogue, recipe), options));
  }
  const std::optional<Artifact>& artifact = target->artifact;
  const std::shared_ptr<FileIndex>& files = artifact ? artifact->file_index : host_files;
  Software software{
      .catalogue = catalogue,
      .target = target,
      .files = files,
      .variables = std::make_shared<EnvironmentVariables>(make_target_variables(
          *target, artifact ? artifact->variables : host_variables, options.pending_actions)),
      .unchecked = target->unchecked};
  const ResolveContext context{files.get(), target.get(), software.variables.get()};

  RootSet roots = find_roots(context, options);
  software.dangling_paths = find_dangling_paths(context);
  read_gpu_code(*files, roots.list, options.reads_shadowed_files);
  mark_specialised_binaries(roots.list);
  software.driver_searches = make_driver_searches(context, roots.list);
  software.roots = std::move(roots.list);
  std::ranges::move(roots.unchecked, std::back_inserter(software.unchecked));
  return software;
}

}  // namespace cuvet
