#include "targets/python_path.hpp"

#include "support/path.hpp"
#include "targets/directory_scan.hpp"
#include "targets/python_packages.hpp"

namespace cuvet {
namespace {

// Returns the package that owns `filename`, or null. Recognizes __editable__.NAME-1.0.pth,
// __editable___NAME_1_0_finder.py, and the _NAME.pth and NAME.pth of other build tools.
Package* find_editable_package(PythonEnvironment& environment, const std::string& site_directory,
                               const std::string& filename) {
  const std::string name = normalize_package_name(
      replace_all(replace_all(filename, "__editable__", ""), "_editable_impl", ""));
  for (Package& package : environment.packages) {
    const bool matches_name = name.starts_with(normalize_package_name(
                                  package.get_label().replace(package.name.size(), 1, "-"))) ||
                              name == package.name + "-pth";
    if (matches_name && package.site_directory == site_directory) return &package;
  }
  return nullptr;
}

// setuptools writes `MAPPING = {'module': '/source/module', ...}` on one line.
void read_editable_finder(const FileTree& tree, const std::string& site_directory,
                          const std::string& filename, PythonEnvironment& environment) {
  const std::string text = tree.read_text(join_path(site_directory, filename)).value_or("");
  Package* package = find_editable_package(environment, site_directory, filename);
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with("MAPPING")) continue;
    const auto fields = split(line, "'");
    for (size_t key_index = 1; key_index + 2 < fields.size(); key_index += 4) {
      const std::string parent = get_parent_path(fields[key_index + 2]);
      environment.editable_modules.try_emplace(std::string(fields[key_index]), parent);
      if (package != nullptr) {
        add_module_libraries(tree, parent, get_file_name(fields[key_index + 2]), *package);
      }
    }
  }
}

// Scans only Python packages and top-level libraries: a source directory also contains other files,
// such as build outputs.
void add_source_directory(const FileTree& tree, const std::string& directory, Package& package) {
  for (const DirectoryEntry& entry : tree.list_directory(directory)) {
    const std::string path = join_path(directory, entry.name);
    if (is_library_name(entry.name)) {
      package.binaries.push_back({path});
    } else if (tree.has_type(FileType::regular, join_path(path, "__init__.py"))) {
      add_module_libraries(tree, directory, entry.name, package);
    }
  }
}

void read_pth_file(const FileTree& tree, const std::string& site_directory,
                   const std::string& filename, PythonEnvironment& environment,
                   std::vector<Unchecked>& unchecked) {
  const std::string text = tree.read_text(join_path(site_directory, filename)).value_or("");
  for (std::string_view line : split(text, "\r\n")) {
    line = trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with("import ") ||
        line.starts_with("import\t")) {
      continue;
    }
    const std::string directory = join_path(site_directory, line);
    if (!tree.has_type(FileType::directory, directory)) continue;
    if (Package* package = find_editable_package(environment, site_directory, filename)) {
      add_source_directory(tree, directory, *package);
    }
    add_to_search_path(tree, directory, false, environment, unchecked);
  }
}

// NAME-VERSION-py3.8-linux-x86_64.egg, as `setup.py install` creates for an extension.
Package read_egg(const FileTree& tree, const std::string& directory) {
  const std::string name = get_file_name(directory);
  const auto fields = split(name, "-");
  Package package{.name = normalize_package_name(fields[0]),
                  .version_text = std::string(fields.size() > 1 ? fields[1] : ""),
                  .site_directory = directory};
  add_source_directory(tree, directory, package);
  return package;
}

}  // namespace

void add_to_search_path(const FileTree& tree, const std::string& directory, bool is_site_directory,
                        PythonEnvironment& environment, std::vector<Unchecked>& unchecked) {
  std::string current_path = directory;
  try {
    const auto real_path = tree.get_real_path(directory);
    if (!real_path || contains(environment.search_path, *real_path)) return;
    const std::vector<DirectoryEntry> entries = tree.list_directory(*real_path);
    environment.search_path.push_back(*real_path);
    if (real_path->ends_with(".egg")) environment.packages.push_back(read_egg(tree, *real_path));
    const bool skips_conda_packages = environment.kind == PythonEnvironment::Kind::conda &&
                                      is_inside(*real_path, environment.prefix);
    for (Package& package : read_python_packages(tree, *real_path, entries, skips_conda_packages)) {
      environment.packages.push_back(std::move(package));
    }
    for (const DirectoryEntry& entry : entries) {
      if (!is_site_directory || entry.name.starts_with('.')) continue;
      current_path = join_path(*real_path, entry.name);
      if (entry.name.ends_with(".pth")) {
        read_pth_file(tree, *real_path, entry.name, environment, unchecked);
      }
      if (matches_glob("__editable___*_finder.py", entry.name)) {
        read_editable_finder(tree, *real_path, entry.name, environment);
      }
    }
  } catch (const ReadError& error) {
    unchecked.push_back({current_path, error.what()});
  }
}

}  // namespace cuvet
