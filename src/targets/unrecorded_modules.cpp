#include "targets/unrecorded_modules.hpp"

#include <set>

#include "knowledge/frameworks.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"
#include "targets/directory_scan.hpp"

namespace cuvet {
namespace {

// The module names and files that belong to installed packages.
class PackageOwnership {
 public:
  explicit PackageOwnership(const PythonEnvironment& environment) {
    for (const Package& package : environment.packages) {
      module_names_.insert(package.name);
      for (const PackageFile& file : package.binaries) file_paths_.insert(file.path);
    }
    for (const Framework& framework : get_framework_table().frameworks) {
      module_names_.insert(normalize_package_name(framework.module));
    }
  }

  [[nodiscard]] bool owns_module(const std::string& name, const std::string& path) const {
    const auto next_file = file_paths_.lower_bound(path + "/");
    return module_names_.contains(normalize_package_name(name)) || file_paths_.contains(path) ||
           (next_file != file_paths_.end() && is_inside(*next_file, path));
  }

 private:
  std::set<std::string> module_names_;
  std::set<std::string> file_paths_;
};

// In a source directory on PYTHONPATH, only a directory with __init__.py counts as a package.
bool is_python_module(const FileTree& tree, const std::string& directory,
                      const DirectoryEntry& entry) {
  if (is_library_name(entry.name)) return true;
  if (entry.type == FileType::regular || entry.name.find_first_of(".-~") != std::string::npos ||
      entry.name == "__pycache__") {
    return false;
  }
  return directory.ends_with("-packages") ||
         tree.has_type(FileType::regular, join_path(directory, entry.name + "/__init__.py"));
}

}  // namespace

void add_unrecorded_modules(const FileTree& tree, PythonEnvironment& environment) {
  const PackageOwnership ownership(environment);
  std::vector<Package> modules;
  for (const std::string& directory : environment.search_path) {
    for (const DirectoryEntry& entry : tree.list_directory(directory)) {
      const std::string name = entry.name.substr(0, entry.name.find('.'));
      if (!ownership.owns_module(name, join_path(directory, entry.name)) &&
          is_python_module(tree, directory, entry)) {
        modules.push_back({.name = name, .site_directory = directory});
      }
    }
  }
  parallel_for_io(modules.size(), [&](size_t index) {
    Package& module = modules[index];
    try {
      add_module_libraries(tree, module.site_directory, module.name, module);
    } catch (const ReadError& error) {
      module.error = error.what();
    }
    module.name = normalize_package_name(module.name);
  });
  for (Package& module : modules) {
    if (!module.binaries.empty()) environment.packages.push_back(std::move(module));
  }
}

}  // namespace cuvet
