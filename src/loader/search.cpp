#include "loader/search.hpp"

#include "support/format.hpp"

namespace cuvet {
namespace {

std::string get_multiarch_triplet(Cpu cpu) {
  return format_string("{}-linux-gnu", cpu == Cpu::ppc64le ? "powerpc64le" : to_string(cpu));
}

Strings list_candidate_paths(FileIndex& files, const std::string& directory_path,
                             const std::string& name, Cpu cpu) {
  const DirectoryListing& listing = files.get_directory(directory_path);
  // A directory without read permission may still have search permission.
  if (!listing.error.empty()) return {join_path(directory_path, name)};
  Strings paths;
  // Every x86-64 CPU in a current CUDA machine supports these two levels.
  if (cpu == Cpu::x86_64 && listing.contains("glibc-hwcaps")) {
    for (const char* level : {"glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2"}) {
      paths.push_back(join_path(join_path(listing.path, level), name));
    }
  }
  if (listing.contains(name)) paths.push_back(join_path(listing.path, name));
  return paths;
}

bool is_for_another_cpu(const Binary& binary, Cpu cpu) {
  const bool is_elf =
      binary.format == BinaryFormat::library || binary.format == BinaryFormat::program;
  return is_elf && binary.error.empty() && binary.cpu != cpu;
}

}  // namespace

std::string SearchDirectory::format_reason() const {
  switch (search_method) {
    case SearchMethod::path:
      return "its full path";
    case SearchMethod::rpath:
      return "the RPATH of " + detail;
    case SearchMethod::runpath:
      return "the RUNPATH of " + detail;
    case SearchMethod::cache:
      return "ld.so.cache";
    case SearchMethod::default_directory:
      return detail.empty() ? "a default directory" : detail;
    default:
      return detail;
  }
}

std::string PathContext::expand_path(std::string_view path) const {
  std::string text(path);
  if (text.contains('$')) {
    const std::string lib_directory = is_multiarch ? "lib/" + get_multiarch_triplet(cpu) : "lib64";
    using Token = std::pair<std::string, std::string_view>;
    for (const auto& [name, value] : {Token{"ORIGIN", origin}, Token{"LIB", lib_directory},
                                      Token{"PLATFORM", to_string(cpu)}}) {
      text = replace_all(text, format_string("${{{}}}", name), value);
      text = replace_all(text, format_string("${}", name), value);
    }
  }
  while (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return join_path(working_directory, text);
}

Strings PathContext::expand_path_list(std::string_view list, std::string_view separators) const {
  Strings directories;
  if (list.empty()) return directories;
  // An empty item means the working directory.
  for (const std::string_view item : split(list, separators)) {
    append_unique(directories, expand_path(item));
  }
  return directories;
}

Strings PathContext::get_default_directories() const {
  if (!is_multiarch) return {"/lib64", "/usr/lib64", "/usr/lib"};
  return {"/lib/" + get_multiarch_triplet(cpu), "/usr/lib/" + get_multiarch_triplet(cpu), "/lib",
          "/usr/lib"};
}

bool has_multiarch_layout(FileIndex& files, Cpu cpu) {
  return files.get_directory("/usr/lib").contains(get_multiarch_triplet(cpu));
}

bool is_in_inaccessible_directory(FileIndex& files, const std::string& path, const Binary& binary) {
  return binary.is_permission_denied && !files.get_directory(get_parent_path(path)).error.empty();
}

bool is_same_file(const Binary& a, const Binary& b) {
  return &a == &b || (!a.file_id.empty() && a.file_id == b.file_id);
}

void append_distinct_file(std::vector<FileCandidate>& candidates, FileCandidate candidate) {
  const auto is_duplicate = [&](const FileCandidate& other) {
    return is_same_file(*other.binary, *candidate.binary);
  };
  if (std::ranges::none_of(candidates, is_duplicate)) candidates.push_back(std::move(candidate));
}

void prioritize_mapped_file(FileIndex& files, const EnvironmentVariables& variables,
                            const std::string& name, std::vector<FileCandidate>& candidates) {
  for (const std::string& path : variables.mapped_libraries) {
    const Binary* binary = get_library_stem(get_file_name(path)) == get_library_stem(name)
                               ? files.find_binary(path)
                               : nullptr;
    if (binary == nullptr || binary->get_name() != name) continue;
    const auto found = std::ranges::find_if(candidates, [&](const FileCandidate& candidate) {
      return is_same_file(*candidate.binary, *binary);
    });
    if (found == candidates.end()) {
      candidates.insert(
          candidates.begin(),
          {path, binary, {.search_method = SearchMethod::mapped, .detail = "the running program"}});
    } else {
      std::rotate(candidates.begin(), found, found + 1);
    }
    return;
  }
}

std::vector<FileCandidate> find_candidates(FileIndex& files,
                                           const std::vector<SearchDirectory>& directories,
                                           const std::string& name, Cpu cpu) {
  std::vector<FileCandidate> candidates;
  for (const SearchDirectory& directory : directories) {
    Strings paths;
    if (directory.search_method != SearchMethod::cache) {
      paths = list_candidate_paths(files, directory.path, name, cpu);
    } else if (const Strings* cached_paths =
                   find_map_value(files.get_loader_config().cache, name)) {
      paths = *cached_paths;
    }
    for (const std::string& path : paths) {
      const Binary* binary = files.find_binary(path);
      if (binary == nullptr || is_for_another_cpu(*binary, cpu)) continue;
      if (is_in_inaccessible_directory(files, path, *binary)) continue;
      append_distinct_file(candidates, {path, binary, directory});
    }
  }
  return candidates;
}

}  // namespace cuvet
