#include "targets/directory_scan.hpp"

#include <array>
#include <climits>

#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr size_t k_max_scan_entry_count = 500'000;

bool is_excluded_directory(const std::string& name) {
  return name.starts_with('.') || name == "stubs" || name == "__pycache__" ||
         name == "CMakeFiles" || name == "node_modules";
}

bool is_executable_candidate(const FileTree& tree, const std::string& path) {
  // Avoid one stat() per file: source trees have many files.
  constexpr std::array k_text_extensions{".py",   ".pyc",  ".pyi", ".h",     ".hpp", ".cuh",
                                         ".c",    ".cc",   ".cpp", ".cu",    ".txt", ".md",
                                         ".json", ".html", ".sh",  ".cmake", ".inl", ".inc"};
  if (std::ranges::any_of(k_text_extensions,
                          [&](auto extension) { return path.ends_with(extension); })) {
    return false;
  }
  try {
    const auto status = tree.get_status(path);
    // Copying from an archive or a network share can drop the execute bit, so a file without an
    // extension also qualifies.
    return status && status->type == FileType::regular &&
           (status->is_executable || !get_file_name(path).contains('.'));
  } catch (const ReadError&) {
    return false;
  }
}

bool is_environment_marker(const DirectoryEntry& entry) {
  return entry.name == "pyvenv.cfg" || entry.name == "conda-meta";
}

// The kernel rejects paths of PATH_MAX bytes, so deeper files would appear to be absent.
void check_path_limits(std::string_view directory, std::string_view root) {
  constexpr size_t k_max_directory_size = PATH_MAX - NAME_MAX - 2;
  const size_t depth = std::ranges::count(directory.substr(root.size()), '/');
  if (depth > k_max_directory_depth) {
    throw ReadError(format_string("directory depth {} exceeds {}", depth, k_max_directory_depth));
  }
  if (directory.size() > k_max_directory_size) {
    throw ReadError(
        format_string("path length {} exceeds {}", directory.size(), k_max_directory_size));
  }
}

}  // namespace

DirectoryScan find_binaries(const FileTree& tree, const std::string& directory,
                            DirectoryScanScope scope) {
  DirectoryScan scan;
  Strings pending{directory};
  for (size_t entry_count = 0; !pending.empty();) {
    const std::string current = std::move(pending.back());
    pending.pop_back();
    try {
      check_path_limits(current, directory);
      const std::vector<DirectoryEntry> entries = tree.list_directory(current);
      if (scope == DirectoryScanScope::project &&
          std::ranges::any_of(entries, is_environment_marker)) {
        continue;
      }
      for (const DirectoryEntry& entry : entries) {
        if (++entry_count > k_max_scan_entry_count) {
          return {.unchecked = {
                      {directory, format_string("file count exceeds {}; specify a subdirectory",
                                                k_max_scan_entry_count)}}};
        }
        std::string path = join_path(current, entry.name);
        if (entry.type == FileType::directory) {
          if (!is_excluded_directory(entry.name)) pending.push_back(std::move(path));
        } else if (has_binary_name(entry.name) ||
                   ((scope == DirectoryScanScope::all || !entry.name.contains('.')) &&
                    is_executable_candidate(tree, path))) {
          scan.files.push_back(std::move(path));
        }
      }
    } catch (const ReadError& error) {
      scan.unchecked.push_back({current, error.what()});
    }
  }
  std::ranges::sort(scan.files);
  return scan;
}

void add_module_libraries(const FileTree& tree, const std::string& parent,
                          const std::string& module, Package& package) {
  Strings paths;
  if (tree.has_type(FileType::directory, join_path(parent, module))) {
    DirectoryScan scan = find_binaries(tree, join_path(parent, module));
    if (!scan.unchecked.empty()) {
      package.error = scan.unchecked[0].subject + ": " + scan.unchecked[0].reason;
    }
    paths = std::move(scan.files);
  } else {
    for (const DirectoryEntry& entry : tree.list_directory(parent)) {
      if (entry.name.starts_with(module + ".")) paths.push_back(join_path(parent, entry.name));
    }
  }
  for (const std::string& path : paths) {
    if (is_library_name(get_file_name(path))) package.binaries.push_back({path});
  }
}

}  // namespace cuvet
