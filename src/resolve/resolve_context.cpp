#include "resolve/resolve_context.hpp"

#include <set>

#include "knowledge/frameworks.hpp"

namespace cuvet {

const PythonEnvironment& ResolveContext::get_environment() const {
  static const PythonEnvironment k_empty_environment;
  return target->environment ? *target->environment : k_empty_environment;
}

std::string ResolveContext::get_conda_prefix() const {
  return get_environment().kind == PythonEnvironment::Kind::conda ? get_environment().prefix : "";
}

std::string ResolveContext::find_module_directory(const std::string& module) const {
  for (const std::string& directory : get_environment().search_path) {
    for (const std::string& name : files->get_directory(directory).find_matching_names(module)) {
      if (name.contains('.')) continue;
      // An uninstall can leave the directory behind, containing only caches.
      const DirectoryListing& listing = files->get_directory(join_path(directory, name));
      if (listing.contains("__init__.py") || listing.contains("__init__.pyc") ||
          listing.contains("version.py") || !listing.error.empty()) {
        return directory;
      }
    }
  }
  const std::string* editable = find_map_value(get_environment().editable_modules, module);
  return editable == nullptr ? "" : *editable;
}

ProcessModel ResolveContext::make_python_process(Cpu cpu) const {
  const Binary* python = get_environment().interpreter.empty()
                             ? nullptr
                             : files->find_binary(get_environment().interpreter);
  const bool is_usable = python != nullptr && python->error.empty() && python->cpu == cpu;
  return {*files, *variables, is_usable ? python : nullptr, cpu};
}

Strings ResolveContext::list_likely_toolkits() const {
  Strings toolkits;
  for (const std::string& site : get_environment().search_path) {
    for (const char* wheel_pattern : {"nvidia/cu1*", "nvidia/cuda_nvcc*"}) {
      for (std::string& path : files->expand_glob(join_path(site, wheel_pattern))) {
        toolkits.push_back(std::move(path));
      }
    }
  }
  if (!get_conda_prefix().empty()) toolkits.push_back(get_conda_prefix());
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (variables->get_value(name).starts_with('/')) {
      append_unique(toolkits, variables->get_value(name));
    }
  }
  for (const char* pattern : {"/usr/local/cuda*", "/opt/cuda*"}) {
    for (const std::string& path : files->expand_glob(pattern)) append_unique(toolkits, path);
  }
  return toolkits;
}

Strings ResolveContext::list_package_library_directories() const {
  Strings directories;
  std::set<std::string> seen;
  for (const Package& package : get_environment().packages) {
    for (const PackageFile& file : package.binaries) {
      std::string directory = get_parent_path(file.path);
      if (get_file_name(file.path).starts_with("lib") && seen.insert(directory).second) {
        directories.push_back(std::move(directory));
      }
    }
  }
  return directories;
}

Strings ResolveContext::list_likely_library_directories() const {
  Strings directories;
  for (const std::string& file : target->files) {
    if (is_library_name(get_file_name(file))) append_unique(directories, get_parent_path(file));
  }
  Strings wheel_patterns{"nvidia/*/lib"};
  for (const Framework& framework : get_framework_table().frameworks) {
    wheel_patterns.append_range(framework.library_directories);
  }
  for (const std::string& site : get_environment().search_path) {
    for (const std::string& wheel_pattern : wheel_patterns) {
      for (const std::string& path : files->expand_glob(join_path(site, wheel_pattern))) {
        append_unique(directories, path);
      }
    }
  }
  for (const std::string& toolkit : list_likely_toolkits()) {
    for (const char* subdirectory : {"lib64", "lib"}) {
      append_unique(directories, join_path(toolkit, subdirectory));
    }
  }
  return directories;
}

std::vector<SearchDirectory> make_extra_directories(const Strings& directories,
                                                    const std::string& reason) {
  std::vector<SearchDirectory> search_directories;
  for (const std::string& directory : directories) {
    search_directories.push_back({directory, SearchMethod::application, reason});
  }
  return search_directories;
}

}  // namespace cuvet
