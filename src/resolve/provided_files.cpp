#include "resolve/provided_files.hpp"

#include <functional>

#include "support/format.hpp"

namespace cuvet {
namespace {

const ComponentProvider* find_matching_provider(
    const ComponentProviders& providers, Component component,
    const std::function<bool(const ComponentProvider&)>& predicate) {
  const auto found = std::ranges::find_if(providers, [&](const ComponentProvider& provider) {
    return provider.components.contains(component) && predicate(provider);
  });
  return found == providers.end() ? nullptr : &*found;
}

// The stems of the toolkit libraries that the framework of `root` needs at startup.
Strings get_required_library_stems(const RootSpec& root) {
  Strings stems{"libcublas", "libcudart"};
  for (const LoadStep& step : root.framework->steps) {
    if (!step.feature.empty() || !step.versions.contains(root.version)) continue;
    for (const std::string& stem : step.open) {
      if (!find_library(stem)->sonames.empty()) append_unique(stems, stem);
    }
  }
  return stems;
}

// The members of `components` that no provider has in a version that suits `root`.
ComponentSet find_missing_components(const RootSpec& root, ComponentSet components,
                                     const ComponentProviders& providers) {
  const auto has_compatible_cuda = [&](const ComponentProvider& provider) {
    return get_latest_compatible_cuda(provider.cuda) == get_latest_compatible_cuda(root.cuda);
  };
  std::erase_if(components.known, [&](Component component) {
    const auto is_compatible = [&](const ComponentProvider& provider) {
      return component == Component::cudnn ? provider.cudnn.major() == root.cudnn.major()
                                           : has_compatible_cuda(provider);
    };
    return find_matching_provider(providers, component, is_compatible) != nullptr;
  });
  std::erase_if(components.unknown_names, [&](const std::string& name) {
    return std::ranges::any_of(providers, [&](const ComponentProvider& provider) {
      return contains(provider.components.unknown_names, name) && has_compatible_cuda(provider);
    });
  });
  return components;
}

// For an unknown system, assumes the latest compatible version of each missing component.
void assume_system_components(RootSpec& root, const Recipe& recipe,
                              const SelectedPackage& selection, ComponentProviders& providers) {
  const ComponentSet missing_components =
      find_missing_components(root, selection.build->release->required_components, providers);
  if (missing_components.empty()) return;
  providers.push_back({missing_components, get_latest_compatible_cuda(root.cuda),
                       root.cudnn.get_leading_fields(1), "", selection.request->origin});
  const std::string required_versions =
      format_string("CUDA {}{}", root.cuda.get_text(),
                    missing_components.contains(Component::cudnn)
                        ? " and cuDNN " + root.cudnn.get_leading_fields(1).get_text()
                        : "");
  root.unchecked.push_back(
      {root.get_path(),
       format_string("{} is assumed to find {} on the system, which is not known here", root.name,
                     required_versions),
       recipe.image.has_value()});
}

void add_missing_library(RootSpec& root, const std::string& name, const ComponentProvider* other,
                         const std::string& other_soname) {
  MissingLibrary& missing = root.missing_libraries.emplace_back(
      MissingLibrary{.name = name, .needed_by = root.get_path()});
  if (other != nullptr) {
    missing.other_versions = {
        format_string("{} ({})", other_soname, to_string(other->origin.location))};
  }
}

void add_framework_compilers(RootSpec& root, const SelectedPackage& selection,
                             const ComponentProviders& providers) {
  for (const ToolSpec& tool : root.framework->tools) {
    const std::optional<Component> component = find_component(to_lowercase(tool.name));
    if (!component || !tool.versions.contains(root.version) || tool.is_optional) continue;
    const bool is_library = !tool.library.empty();
    const ComponentProvider* provider =
        find_matching_provider(providers, *component, [&](const ComponentProvider& candidate) {
          return candidate.cuda.major() == root.cuda.major();
        });
    if (provider == nullptr && !is_library) provider = find_first_provider(providers, *component);
    // A framework preinstalled in an image is assumed to have its tools.
    const bool is_needed = selection.build->release->required_components.contains(*component) &&
                           !is_library && !InstallPlan::is_preinstalled(selection);
    if (provider == nullptr && !is_needed) continue;
    CompilerSpec& compiler = root.compilers.emplace_back(CompilerSpec{.tool = &tool});
    if (provider == nullptr) continue;
    // A tool that is bundled for particular GPUs supports them.
    const Version version =
        tool.gpus.get_text().empty() ? provider->cuda : get_latest_compatible_cuda(provider->cuda);
    compiler.binary = {tool.name, locate_installed_item(provider->origin, tool.name), version};
  }
}

}  // namespace

const ComponentProvider* find_first_provider(const ComponentProviders& providers,
                                             Component component) {
  return find_matching_provider(providers, component, [](const ComponentProvider& provider) {
    return static_cast<bool>(provider.cuda);
  });
}

Location locate_installed_item(const Evidence& origin, std::string item) {
  Location location = origin.location;
  location.installed_item = std::move(item);
  return location;
}

void add_toolkit_libraries(RootSpec& root, const ComponentProviders& providers,
                           const Strings& stems) {
  for (const std::string& stem : stems) {
    const auto make_soname = [&](const Version& cuda) {
      return stem + ".so." + find_library(stem)->get_soname_suffix(cuda);
    };
    const ComponentProvider* provider =
        find_matching_provider(providers, Component::cuda, [&](const ComponentProvider& candidate) {
          return make_soname(candidate.cuda) == make_soname(root.cuda);
        });
    if (provider == nullptr) {
      const ComponentProvider* other = find_first_provider(providers, Component::cuda);
      add_missing_library(root, make_soname(root.cuda), other,
                          other == nullptr ? "" : make_soname(other->cuda));
    } else if (stem == "libcublas" && !root.base_index) {
      root.libraries.push_back({.file_name = make_soname(root.cuda),
                                .location = locate_installed_item(
                                    provider->origin, "cuBLAS " + provider->cuda.get_text()),
                                .version = provider->cuda,
                                .cuda = provider->cuda,
                                .images = list_nvidia_library_images(provider->cuda)});
    }
  }
}

void add_cudnn_library(RootSpec& root, const ComponentProviders& providers) {
  const auto make_soname = [](const Version& cudnn) {
    return "libcudnn.so." + cudnn.get_leading_fields(1).get_text();
  };
  const auto has_same_major = [&](const ComponentProvider& provider) {
    return provider.cudnn.major() == root.cudnn.major();
  };
  const ComponentProvider* provider =
      find_matching_provider(providers, Component::cudnn, [&](const ComponentProvider& candidate) {
        return has_same_major(candidate) && candidate.cuda.major() == root.cuda.major();
      });
  if (provider == nullptr) {
    provider = find_matching_provider(providers, Component::cudnn, has_same_major);
  }
  if (provider == nullptr) {
    const ComponentProvider* other = find_matching_provider(
        providers, Component::cudnn, [](const ComponentProvider& /*any*/) { return true; });
    return add_missing_library(root, make_soname(root.cudnn), other,
                               other == nullptr ? "" : make_soname(other->cudnn));
  }
  const Version cuda =
      provider->cuda.size() > 1
          ? provider->cuda
          : get_latest_compatible_cuda(provider->cuda ? provider->cuda : root.cuda);
  const Location location = locate_installed_item(
      provider->origin, "cuDNN " + provider->cudnn.get_leading_fields(3).get_text());
  const std::vector<CodeImage> images = parse_target_images(provider->cudnn_targets);
  root.libraries.push_back({.file_name = make_soname(root.cudnn),
                            .location = location,
                            .version = provider->cudnn,
                            .cuda = cuda,
                            .images = images.empty() ? list_nvidia_library_images(cuda) : images});
  // The first sublibrary has the version that frameworks compare with their build version.
  const Library::Sublibraries* sublibraries =
      provider->cudnn.size() > 1
          ? find_library("libcudnn")->find_sublibraries(make_soname(root.cudnn))
          : nullptr;
  if (sublibraries == nullptr) return;
  const std::string sublibrary_name =
      format_string("{}.so.{}", sublibraries->required.front(), sublibraries->major);
  root.libraries.push_back({sublibrary_name, location, provider->cudnn});
}

void add_framework_components(RootSpec& root, const InstallPlan& plan,
                              const SelectedPackage& selection) {
  const Release& release = *selection.build->release;
  ComponentProviders providers = find_providers(plan, &selection);
  if (!plan.is_self_contained) assume_system_components(root, *plan.recipe, selection, providers);
  const auto uses_component = [&](Component component) {
    return release.required_components.contains(component) ||
           release.provided_components.contains(component);
  };
  if (uses_component(Component::cuda)) {
    add_toolkit_libraries(root, providers, get_required_library_stems(root));
  }
  if (uses_component(Component::cudnn)) add_cudnn_library(root, providers);
  add_framework_compilers(root, selection, providers);
}

}  // namespace cuvet
