#include "resolve/recipe_spec.hpp"

#include <set>

#include "knowledge/cuda.hpp"
#include "resolve/environment_roots.hpp"
#include "resolve/provided_files.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

Package make_installed_package(const Build& build) {
  return {.name = build.package,
          .version_text = build.version_text,
          .is_from_conda = build.is_conda(),
          .build_string = build.release->variant,
          .requirements = build.get_requirements({})};
}

// Whether the recipe requests `selection` by just its name, version and variant.
bool is_exact_request(const SelectedPackage& selection) {
  const Build& build = *selection.build;
  const Requirement& requirement = selection.request->requirement;
  // An image tag or a conda build string only implies the variant.
  if (InstallPlan::is_preinstalled(selection) ||
      (build.is_conda() && !requirement.variant.empty())) {
    return false;
  }
  return requirement.name == build.package &&
         requirement.get_exact_version() == build.version_text &&
         requirement.variant == build.release->variant && requirement.extras.empty() &&
         requirement.marker.empty();
}

RecipeOrigin make_recipe_origin(const SelectedPackage& selection) {
  RecipeOrigin origin{selection.request->origin, !selection.is_pinned};
  if (!is_exact_request(selection)) {
    origin.line.text += ", resolved to " + selection.build->get_label();
  }
  return origin;
}

// Whether the framework `selection` is only a dependency of another package, or is a CPU-only
// distribution.
bool is_incidental(const SelectedPackage& selection) {
  const Build& build = *selection.build;
  const bool is_requested =
      selection.is_direct ||
      matches_any_glob(build.framework->plugins, selection.request->requirement.name);
  return !is_requested || contains(build.framework->cpu_packages, build.package) ||
         build.package.ends_with("-cpu");
}

// Adds the roots of an install plan to a `SoftwareSpec`.
class RootSpecBuilder {
 public:
  explicit RootSpecBuilder(SoftwareSpec& spec) : spec_(&spec), plan_(spec.install_plan.get()) {}

  void add_roots() {
    for (const Framework& framework : get_framework_table().frameworks) {
      add_framework_root(framework);
    }
    mark_incidental_cpu_builds();
    if (spec_->roots.empty()) add_toolkit_root();
    for (const Compilation& compilation : plan_->recipe->compilations) {
      add_compilation_root(compilation);
    }
  }

 private:
  [[nodiscard]] std::optional<size_t> find_root_index(const std::string& module) const {
    for (size_t index = 0; index < spec_->roots.size(); ++index) {
      const Framework* framework = spec_->roots[index].framework;
      if (framework != nullptr && framework->module == module) return index;
    }
    return std::nullopt;
  }

  void add_framework_root(const Framework& framework) {
    // Among the framework's packages, the last GPU build has the code.
    const SelectedPackage* primary = nullptr;
    const SelectedPackage* cpu_package = nullptr;
    for (const SelectedPackage& selection : plan_->selected_packages) {
      if (selection.build->framework != &framework) continue;
      const Release& release = *selection.build->release;
      if (contains(framework.cpu_packages, selection.build->package)) cpu_package = &selection;
      if (release.cuda ||
          (release.is_cpu_only && (primary == nullptr || !primary->build->release->cuda))) {
        primary = &selection;
      }
    }
    if (primary == nullptr || (primary->build->release->is_cpu_only && framework.allows_cpu_only)) {
      return;
    }
    RootSpec root = make_framework_spec(framework, *primary);
    if (cpu_package != nullptr && cpu_package != primary &&
        cpu_package->request->skips_dependencies) {
      root.unchecked.push_back({to_string(cpu_package->request->origin.location),
                                "if this is installed too, it overwrites the GPU build", false});
    } else if (cpu_package != nullptr && cpu_package != primary &&
               cpu_package->request->step >= primary->request->step) {
      root.overwritten_by = make_installed_package(*cpu_package->build);
      root.is_cpu_only = true;
      root.recipe_origin->is_assumed = cpu_package->request->step == primary->request->step;
    }
    if (!root.is_cpu_only) add_gpu_code(root, *primary);
    if (is_incidental(*primary)) incidental_frameworks_.insert(&framework);
    spec_->roots.push_back(std::move(root));
  }

  RootSpec make_framework_spec(const Framework& framework, const SelectedPackage& selection) {
    const Build& build = *selection.build;
    RootSpec root{.kind = Root::Kind::framework,
                  .id = framework.packages.front(),
                  .name = framework.name + " " + build.version_text,
                  .location = selection.request->origin.location,
                  .framework = &framework,
                  .package = make_installed_package(build),
                  .base_index = find_root_index(framework.extends),
                  .family_index = find_root_index(framework.get_host_module()),
                  .version = build.version,
                  .cuda = framework.secondary_feature.empty() ? build.release->cuda : Version(),
                  .cudnn = build.release->cudnn,
                  .is_cpu_only = build.release->is_cpu_only,
                  .recipe_origin = make_recipe_origin(selection)};
    if (root.family_index && !root.base_index) root.feature = framework.secondary_feature;
    if (!selection.is_pinned && !root.family_index) {
      append_unique(
          spec_->unchecked,
          {root.get_path(),
           format_string("{} is not pinned; it is resolved to {}, as of {}", framework.name,
                         build.get_label(), get_catalogue_metadata().date),
           false});
    }
    return root;
  }

  void add_gpu_code(RootSpec& root, const SelectedPackage& selection) const {
    const Build& build = *selection.build;
    if (!build.release->targets.empty()) {
      root.libraries.push_back(
          {.file_name = build.package,
           .location = locate_installed_item(selection.request->origin, build.get_label()),
           .cuda = build.release->cuda,
           .images = parse_target_images(build.release->targets)});
    } else if (root.cuda) {
      root.unchecked.push_back(
          {root.get_path(),
           root.name + " is evaluated by its CUDA libraries: its own targets are not published",
           false});
    }
    add_framework_components(root, *plan_, selection);
  }

  // Next to a GPU framework, an incidental CPU build is no fault.
  void mark_incidental_cpu_builds() {
    const bool has_gpu_root = std::ranges::any_of(spec_->roots, [](const RootSpec& root) {
      return !root.is_cpu_only && root.feature.empty();
    });
    for (RootSpec& root : spec_->roots) {
      if (root.is_cpu_only && has_gpu_root && incidental_frameworks_.contains(root.framework)) {
        root.feature = "running its own models on the GPU";
      }
    }
  }

  // With no framework, programs use the system's CUDA libraries.
  void add_toolkit_root() {
    const ComponentProviders providers = find_providers(*plan_, nullptr);
    const ComponentProvider* provider = find_first_provider(providers, Component::cuda);
    if (provider == nullptr || std::ranges::any_of(plan_->unchecked, &Unchecked::affects_verdict)) {
      return;
    }
    RootSpec root{.kind = Root::Kind::library,
                  .id = "cuda",
                  .name = "CUDA " + provider->cuda.get_text(),
                  .location = provider->origin.location,
                  .cuda = provider->cuda,
                  .recipe_origin = RecipeOrigin{provider->origin}};
    if (std::ranges::any_of(spec_->unchecked, &Unchecked::affects_verdict)) {
      root.feature = "programs that use this toolkit";
    }
    if (is_newer_than_table(root.cuda)) {
      root.unchecked.push_back({root.get_path(), root.name + " is newer than cuvet's tables"});
    }
    add_toolkit_libraries(root, providers, {"libcublas"});
    const ComponentProvider* cudnn = find_first_provider(providers, Component::cudnn);
    if (cudnn != nullptr && plan_->recipe->kind == Recipe::Kind::dependencies) {
      root.cudnn = cudnn->cudnn;
      add_cudnn_library(root, providers);
    }
    spec_->roots.push_back(std::move(root));
  }

  // The framework whose search order selects the nvcc for `compilation`: the one that it extends
  // or, if that is unknown, the first that can be extended. Returns null if that framework is not
  // installed.
  [[nodiscard]] const SelectedPackage* find_building_framework(
      const Compilation& compilation) const {
    for (const Framework& framework : get_framework_table().frameworks) {
      if (compilation.base_module.empty() ? framework.arch_list_variable.empty()
                                          : framework.module != compilation.base_module) {
        continue;
      }
      if (const SelectedPackage* selection =
              find_selected_package(plan_->selected_packages, framework.packages.front())) {
        return selection;
      }
    }
    return nullptr;
  }

  void add_compilation_root(const Compilation& compilation) {
    const SelectedPackage* framework = find_building_framework(compilation);
    const ComponentProviders providers = find_providers(*plan_, framework);
    const ComponentProvider* nvcc =
        compilation.is_from_other_stage ? nullptr : find_first_provider(providers, Component::nvcc);
    if (nvcc == nullptr && !compilation.is_from_other_stage &&
        (plan_->is_self_contained || (framework == nullptr && !compilation.base_module.empty()))) {
      return;
    }
    const Version cuda = nvcc == nullptr ? Version() : nvcc->cuda;
    RootSpec root{.kind = Root::Kind::program,
                  .id = "build",
                  .name = "the code compiled at " + to_string(compilation.origin.location),
                  .location = compilation.origin.location,
                  .cuda = cuda,
                  .recipe_origin = RecipeOrigin{compilation.origin}};
    if (const auto base_index = find_root_index(compilation.base_module)) {
      const RootSpec& base = spec_->roots[*base_index];
      root.compiled_against = base.framework;
      root.cuda = base.cuda;
      root.recipe_origin->is_assumed =
          base.recipe_origin->is_assumed && cuda.major() != base.cuda.major();
    }
    root.libraries.push_back({.file_name = "kernels",
                              .location = locate_installed_item(compilation.origin, "its kernels"),
                              .cuda = cuda,
                              .images = compilation.images});
    if (nvcc != nullptr) {
      CompilerSpec compiler{
          .tool = &get_standalone_tool(Component::nvcc),
          .binary = BinarySpec{"nvcc", locate_installed_item(nvcc->origin, "nvcc"), cuda},
          .toolkit = Toolkit(),
          .has_matching_ptxas = true};
      for (const CodeImage& image : compilation.images) {
        append_unique(compiler.explicit_targets, image.arch);
      }
      root.compilers.push_back(std::move(compiler));
    }
    spec_->roots.push_back(std::move(root));
  }

  SoftwareSpec* spec_;
  const InstallPlan* plan_;
  std::set<const Framework*> incidental_frameworks_;
};

}  // namespace

SoftwareSpec make_recipe_spec(const std::shared_ptr<const Target>& target, InstallPlan plan,
                              const ResolveOptions& options) {
  const auto install_plan = std::make_shared<const InstallPlan>(std::move(plan));
  const Recipe& recipe = *install_plan->recipe;
  SoftwareSpec spec{.catalogue = install_plan->catalogue,
                    .target = target,
                    .install_plan = install_plan,
                    .variables = recipe.variables,
                    .unchecked = target->unchecked};
  for (const Action& action : options.pending_actions) apply_action(action, spec.variables);
  RootSpecBuilder(spec).add_roots();
  for (RootSpec& root : spec.roots) {
    root.is_selected = options.packages.empty() ||
                       std::ranges::any_of(options.packages, [&](const std::string& name) {
                         return matches_package_name(root.id, root.framework, name);
                       });
  }
  if (options.packages.empty()) spec.unchecked.append_range(install_plan->unchecked);
  if (recipe.image && install_plan->image == nullptr) {
    const Evidence& line = recipe.image->origin;
    spec.unchecked.push_back(
        {to_string(line.location),
         line.text + ": that image is not in the catalogue; give cuvet the image itself",
         std::ranges::none_of(spec.roots, &RootSpec::is_selected),
         Relevance::without_pinned_framework});
  }
  return spec;
}

}  // namespace cuvet
