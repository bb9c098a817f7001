#include "fixes/install.hpp"

#include "fixes/variables.hpp"
#include "knowledge/cuda.hpp"
#include "knowledge/indexes.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// NVIDIA wheels start at CUDA 11. From CUDA 13 the toolkit's wheels share one directory and have no
// -cuNN suffix.
constexpr int k_first_cuda_with_wheels = 11;
constexpr int k_first_cuda_with_unified_wheels = 13;
constexpr int k_first_cuda_split_on_conda = 12;

const PythonEnvironment* find_environment(const Software& software) {
  return software.target->environment ? &*software.target->environment : nullptr;
}

std::string get_soname_major(const std::string& soname) {
  return parse_soname_version(soname).get_leading_fields(1).get_text();
}

std::string make_wheel_spec(const Root& root, const Library& library, const std::string& soname,
                            const Version& cuda) {
  const bool has_cuda_suffix =
      cuda.major() < k_first_cuda_with_unified_wheels || library.is_standalone;
  const std::string name =
      has_cuda_suffix ? format_string("{}-cu{}", library.wheel, cuda.major()) : library.wheel;
  const std::string same_major_spec = format_string("=={}.*", get_soname_major(soname));
  for (const Root* dependent : {&root, root.base.get()}) {
    if (dependent == nullptr || dependent->package == nullptr) continue;
    for (const Requirement& requirement : dependent->package->requirements) {
      const std::string& range = requirement.range.get_text();
      if (requirement.name != name || range.empty()) continue;
      // JAX 0.4.23 requires cuDNN ">=8.9", but cannot use cuDNN 9, which that range now selects.
      const bool is_open_ended =
          requirement.range.contains(Version(999, 0)) && !library.sublibraries.empty();
      return is_open_ended ? format_string("{}{},{}", name, range, same_major_spec) : name + range;
    }
  }
  return has_cuda_suffix && library.sublibraries.empty() ? name : name + same_major_spec;
}

std::string get_wheel_directory(const Library& library, const Version& cuda) {
  const bool is_unified =
      cuda.major() >= k_first_cuda_with_unified_wheels && !library.is_standalone;
  return format_string("nvidia/{}/lib",
                       is_unified ? format_string("cu{}", cuda.major()) : library.wheel_directory);
}

Strings make_conda_specs(const Library& library, const std::string& soname, const Version& cuda) {
  const std::string release = cuda.major() < k_first_cuda_with_wheels
                                  ? cuda.get_text()
                                  : cuda.get_leading_fields(1).get_text();
  const bool is_split = cuda.major() >= k_first_cuda_split_on_conda;
  Strings specs{(is_split ? "cuda-version=" : "cudatoolkit=") + release};
  if (library.is_standalone || is_split) {
    specs.push_back(library.sublibraries.empty()
                        ? library.conda_package
                        : library.conda_package + "=" + get_soname_major(soname));
  }
  return specs;
}

std::string get_environment_site_directory(const PythonEnvironment& environment) {
  for (const std::string& site_directory : environment.search_path) {
    if (is_inside(site_directory, environment.prefix)) return site_directory;
  }
  return environment.search_path.empty() ? "" : environment.search_path.front();
}

bool has_searched_directory(const MissingLibrary& missing, const std::string& path_suffix) {
  return std::ranges::any_of(missing.searched_directories,
                             [&](const SearchDirectory& search_directory) {
                               return search_directory.path.ends_with(path_suffix);
                             });
}

}  // namespace

bool is_conda_environment(const Software& software) {
  const PythonEnvironment* environment = find_environment(software);
  return environment != nullptr && environment->kind == PythonEnvironment::Kind::conda;
}

std::optional<IndexOption> find_cuda_index(const Framework& framework, const Version& cuda) {
  if (framework.vendor_index.empty()) return std::nullopt;
  return IndexOption{.url = get_index_url({PackageIndex::Kind::vendor, framework.vendor_index,
                                           format_string("cu{}{}", cuda.major(), cuda.minor())})};
}

InstallPackages make_pip_install(const Software& software, Strings requirements, Strings options) {
  InstallPackages install{.requirements = std::move(requirements), .options = std::move(options)};
  const PythonEnvironment* environment = find_environment(software);
  if (environment == nullptr || environment->interpreter.empty()) return install;
  install.environment = environment->interpreter;
  const bool has_pip = std::ranges::contains(environment->packages, "pip", &Package::name);
  if (environment->kind == PythonEnvironment::Kind::venv && !has_pip) {
    install.installer = Installer::uv_pip;
  }
  return install;
}

RemovePackages make_pip_uninstall(const Software& software, Strings packages) {
  const InstallPackages install = make_pip_install(software, {});
  return {install.installer, install.environment, std::move(packages)};
}

InstallPackages make_conda_install(const Software& software, Strings requirements) {
  const PythonEnvironment* environment = find_environment(software);
  return {.installer = Installer::conda,
          .environment = environment == nullptr ? "" : environment->prefix,
          .requirements = std::move(requirements),
          .conda_channels = {"conda-forge"}};
}

Version infer_cuda_version(const Root& root, const std::string& soname) {
  const Library* library = find_nvidia_library(soname);
  const Version& root_cuda = root.base && !root.cuda ? root.base->cuda : root.cuda;
  if (library == nullptr) return {};
  const auto matches_soname = [&](const Version& cuda) {
    return soname.ends_with(".so." + library->get_soname_suffix(cuda));
  };
  if (matches_soname(root_cuda) || (root_cuda && library->sonames.empty())) return root_cuda;
  // If several CUDA releases share this soname, the root's other missing libraries can narrow them
  // down.
  std::vector<Version> candidate_versions;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (matches_soname(release.version)) candidate_versions.push_back(release.version);
  }
  for (const MissingLibrary& other : root.missing_libraries) {
    const Library* other_library = find_nvidia_library(other.name);
    const auto conflicts_with_other_soname = [&](const Version& cuda) {
      return !other.name.ends_with(".so." + other_library->get_soname_suffix(cuda));
    };
    if (other_library == nullptr || other_library->sonames.empty()) continue;
    if (library->sonames.empty() && other.name != soname) {
      return infer_cuda_version(root, other.name);
    }
    if (!std::ranges::all_of(candidate_versions, conflicts_with_other_soname)) {
      std::erase_if(candidate_versions, conflicts_with_other_soname);
    }
  }
  return candidate_versions.empty() ? Version() : candidate_versions.back();
}

std::optional<Fix> make_install_libraries_fix(const Software& software, const Root& root,
                                              const std::vector<const MissingLibrary*>& missing) {
  const PythonEnvironment* environment = find_environment(software);
  const std::string site_directory =
      environment == nullptr ? "" : get_environment_site_directory(*environment);
  const Version cuda = infer_cuda_version(root, missing.front()->name);
  if (!cuda) return std::nullopt;
  const bool uses_pip =
      !root.from_conda && !site_directory.empty() && cuda.major() >= k_first_cuda_with_wheels;
  const std::string prefix =
      is_conda_environment(software)
          ? environment->prefix
          : join_path(software.variables->get_value("HOME"), "cuda-" + cuda.get_text());
  Strings specs;
  Strings directories;
  for (const MissingLibrary* item : missing) {
    const Library* library = find_nvidia_library(item->name);
    if (library == nullptr || (uses_pip ? library->wheel : library->conda_package).empty()) {
      continue;
    }
    if (uses_pip) {
      append_unique(specs, make_wheel_spec(root, *library, item->name, cuda));
      if (!has_searched_directory(*item, get_wheel_directory(*library, cuda))) {
        append_unique(directories, join_path(site_directory, get_wheel_directory(*library, cuda)));
      }
    } else {
      for (const std::string& spec : make_conda_specs(*library, item->name, cuda)) {
        append_unique(specs, spec);
      }
      if (!root.from_conda) append_unique(directories, join_path(prefix, "lib"));
    }
  }
  if (specs.empty()) return std::nullopt;

  Fix fix{.summary = format_string("install the CUDA {} libraries that it requires",
                                   cuda.major() < k_first_cuda_with_wheels
                                       ? cuda.get_text()
                                       : cuda.get_leading_fields(1).get_text())};
  if (uses_pip) {
    fix.actions = {make_pip_install(software, specs)};
  } else if (is_conda_environment(software)) {
    fix.actions = {make_conda_install(software, specs)};
  } else {
    fix.actions = {CreateCondaEnvironment{.prefix = prefix, .requirements = specs}};
  }
  if (!directories.empty()) fix.actions.push_back(PrependPath{"LD_LIBRARY_PATH", directories});
  return fix;
}

std::optional<Fix> make_reinstall_library_fix(const Software& software, const Root& root,
                                              const std::string& soname) {
  const Library* library = find_nvidia_library(soname);
  const Version cuda = infer_cuda_version(root, soname);
  if (library == nullptr || !cuda || find_environment(software) == nullptr) return std::nullopt;
  Fix fix{.summary = format_string("install the {} that {} requires", library->name, root.name)};
  if (root.from_conda && !library->conda_package.empty()) {
    fix.actions = {make_conda_install(software, make_conda_specs(*library, soname, cuda))};
  } else if (cuda.major() >= k_first_cuda_with_wheels && !library->wheel.empty()) {
    fix.actions = {make_pip_install(software, {make_wheel_spec(root, *library, soname, cuda)},
                                    {"--force-reinstall", "--no-deps"})};
  } else {
    return std::nullopt;
  }
  return fix;
}

Fix make_install_compiler_fix(const Software& software, const Root& root, const Tool& required_tool,
                              const Version& min_version, const Version& max_version) {
  const ToolSpec& tool = *required_tool.spec;
  const int major = min_version.major();
  const bool is_nvrtc = tool.name == "NVRTC";
  const std::string range =
      format_string(">={},<{}.{}", min_version.get_text(), major, max_version.minor() + 1);
  Fix fix{.summary = format_string("install {} from CUDA {}", tool.name, max_version.get_text())};
  const PythonEnvironment* environment = find_environment(software);
  const bool needs_toolkit = tool.name == "nvcc" || environment == nullptr ||
                             get_environment_site_directory(*environment).empty();
  if ((root.from_conda && major >= k_first_cuda_split_on_conda) || needs_toolkit) {
    const std::string package = is_nvrtc              ? "cuda-nvrtc"
                                : tool.name == "nvcc" ? "cuda-nvcc"
                                                      : "cuda-nvcc-tools";
    const Strings specs{major < k_first_cuda_split_on_conda ? "cudatoolkit-dev" + range
                                                            : package + range};
    if (is_conda_environment(software)) {
      fix.actions = {make_conda_install(software, specs)};
    } else {
      fix.actions = {
          CreateCondaEnvironment{.name = format_string("cuda{}", major), .requirements = specs}};
    }
    return fix;
  }

  const bool is_unified = major >= k_first_cuda_with_unified_wheels;
  const std::string package_name = is_nvrtc                             ? "nvidia-cuda-nvrtc"
                                   : is_unified && tool.name != "ptxas" ? "nvidia-nvvm"
                                                                        : "nvidia-cuda-nvcc";
  fix.actions = {make_pip_install(
      software,
      {(is_unified ? package_name : format_string("{}-cu{}", package_name, major)) + range},
      {"--force-reinstall"})};
  const std::string toolkit_directory =
      join_path(get_environment_site_directory(*environment),
                is_unified ? format_string("nvidia/cu{}", major) : "nvidia/cuda_nvcc");
  const auto is_in_wheel = [&](const std::string& path) {
    return is_inside(path, toolkit_directory);
  };
  const bool is_shadowed =
      !required_tool.candidates.empty() && !is_in_wheel(required_tool.candidates.front().path);
  if (!is_shadowed && std::ranges::any_of(required_tool.searched_paths, is_in_wheel)) return fix;
  if (tool.name == "ptxas") {
    const Fix selection_fix =
        tool.variable.empty()
            ? make_prepend_directories_fix("", "PATH", {toolkit_directory + "/bin"})
            : make_set_variable_fix("", tool.variable, toolkit_directory + "/bin/ptxas");
    fix.actions.append_range(selection_fix.actions);
  } else if (!is_nvrtc) {
    const Fix selection_fix =
        tool.variable.empty()
            ? make_xla_data_directory_fix("", toolkit_directory, *software.variables)
            : make_set_variable_fix("", tool.variable, toolkit_directory);
    fix.actions.append_range(selection_fix.actions);
  }
  return fix;
}

}  // namespace cuvet
