#include "targets/python_packages.hpp"

#include <charconv>

#include "knowledge/frameworks.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"
#include "targets/directory_scan.hpp"

namespace cuvet {
namespace {

// The headers come first; the rest is the README.
constexpr size_t k_max_metadata_size = 128 << 10;

// Each line is `path,hash,size`. The path is quoted if it contains a comma.
PackageFile parse_record_line(std::string_view line) {
  const size_t last_comma = line.rfind(',');
  const bool has_fields = last_comma != std::string_view::npos && last_comma > 0;
  PackageFile file{std::string(
      trim(line.substr(0, has_fields ? line.rfind(',', last_comma - 1) : line.size()), "\""))};
  if (has_fields) std::from_chars(line.begin() + last_comma + 1, line.end(), file.size);
  return file;
}

// RECORD has no permission bits. Scripts and data files are usually smaller than executables.
bool is_program_candidate(const PackageFile& file) {
  constexpr uint64_t k_min_program_size = 8192;
  const std::string name = get_file_name(file.path);
  return (file.size == 0 || file.size >= k_min_program_size) && !file.path.contains("-info/") &&
         (!name.contains('.') || name.ends_with(".bin") || file.path.contains("bin/")) &&
         !name.ends_with(".py") && !name.ends_with(".pyc");
}

void parse_wheel_record(std::string_view text, Package& package) {
  // For a known framework or NVIDIA wheel, the data tables list the executables, and RECORD is
  // long.
  const bool needs_all_files = find_framework_by_package(package.name) == nullptr &&
                               find_library_by_package(package.name) == nullptr;
  for (const std::string_view line : split_tokens(text, "\n")) {
    if (needs_all_files ? line.contains(".py,") || line.contains(".pyc,") : !line.contains(".so")) {
      continue;
    }
    const PackageFile file = parse_record_line(trim(line));
    const std::string path = join_path(package.site_directory, file.path);
    if (is_library_name(get_file_name(path))) {
      package.binaries.push_back({path, file.size});
    } else if (needs_all_files && is_gpu_code_name(path)) {
      package.gpu_files.push_back(path);
    } else if (needs_all_files && is_program_candidate(file)) {
      package.programs.push_back(path);
    }
  }
}

// The fallback for a package without a RECORD file.
void scan_top_level_modules(const FileTree& tree, const std::string& info_directory,
                            Package& package) {
  const std::string modules = tree.read_text(join_path(info_directory, "top_level.txt"))
                                  .value_or(replace_all(package.name, "-", "_"));
  for (const std::string_view module : split_tokens(modules, "\r\n")) {
    add_module_libraries(tree, package.site_directory, std::string(module), package);
  }
}

std::optional<Package> read_python_package(const FileTree& tree, const std::string& site_directory,
                                           const std::string& entry_name,
                                           bool skips_conda_packages) {
  // NAME-VERSION.dist-info, NAME-VERSION-py2.7.egg-info or NAME.egg-info
  const std::string stem = entry_name.substr(0, entry_name.rfind('.'));
  const auto fields = split(stem, "-");
  Package package{.name = normalize_package_name(fields[0]),
                  .version_text = std::string(fields.size() > 1 ? fields[1] : ""),
                  .site_directory = site_directory};
  if (contains(get_framework_table().cpu_only_packages, package.name)) return package;

  const std::string info_directory = join_path(site_directory, entry_name);
  const bool is_wheel = entry_name.ends_with(".dist-info");
  try {
    if (skips_conda_packages &&
        tree.read_text(join_path(info_directory, "INSTALLER")).value_or("").starts_with("conda")) {
      return std::nullopt;
    }
    if (find_library_by_package(package.name) == nullptr) {
      const std::string metadata_path =
          join_path(info_directory, is_wheel ? "METADATA" : "PKG-INFO");
      parse_python_metadata(tree.read_prefix(metadata_path, k_max_metadata_size).value_or(""),
                            package);
    }
    if (const auto record =
            is_wheel ? tree.read_text(join_path(info_directory, "RECORD")) : std::nullopt) {
      parse_wheel_record(*record, package);
    } else {
      scan_top_level_modules(tree, info_directory, package);
    }
  } catch (const ReadError& error) {
    package.error = entry_name + ": " + error.what();
  }
  return package;
}

}  // namespace

void parse_python_metadata(std::string_view text, Package& package) {
  for (const std::string_view line : split(text, "\n")) {
    if (line.empty() || line == "\r") break;
    if (line.starts_with("Requires-Dist:")) {
      package.requirements.push_back(parse_requirement(line.substr(14)));
    }
    if (line.starts_with("Version:")) package.version_text = trim(line.substr(8));
  }
}

std::vector<Package> read_python_packages(const FileTree& tree, const std::string& site_directory,
                                          const std::vector<DirectoryEntry>& entries,
                                          bool skips_conda_packages) {
  Strings record_names;
  for (const DirectoryEntry& entry : entries) {
    // pip prefixes a package's name with a tilde while removing it.
    if (entry.name.starts_with('~')) continue;
    if (entry.name.ends_with(".dist-info") || entry.name.ends_with(".egg-info")) {
      record_names.push_back(entry.name);
    }
  }
  std::vector<std::optional<Package>> results(record_names.size());
  parallel_for_io(record_names.size(), [&](size_t index) {
    results[index] =
        read_python_package(tree, site_directory, record_names[index], skips_conda_packages);
  });
  std::vector<Package> packages;
  for (auto& package : results) {
    if (package) packages.push_back(std::move(*package));
  }
  return packages;
}

}  // namespace cuvet
