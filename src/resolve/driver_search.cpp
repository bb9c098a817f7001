#include "resolve/driver_search.hpp"

#include "knowledge/node.hpp"

namespace cuvet {
namespace {

DriverFile::Origin classify_driver_source(SearchMethod via) {
  using Found = DriverFile::Origin;
  if (via == SearchMethod::variable) return Found::environment_variable;
  if (via == SearchMethod::cache || via == SearchMethod::default_directory) {
    return Found::system_search_path;
  }
  return via == SearchMethod::application ? Found::outside_search_path : Found::application;
}

// Searches each directory separately, so that a file found through a variable is listed again if
// it is also in a system directory.
std::vector<DriverFile> find_driver_libraries(FileIndex& files,
                                              const EnvironmentVariables& variables,
                                              const std::vector<SearchDirectory>& directories,
                                              Cpu cpu) {
  std::vector<DriverFile> driver_files;
  for (const std::string_view library_name : {k_libcuda, k_libcuda_link, k_nvml}) {
    const std::string name(library_name);
    std::vector<FileCandidate> candidates;
    for (const SearchDirectory& directory : directories) {
      std::ranges::move(find_candidates(files, {directory}, name, cpu),
                        std::back_inserter(candidates));
    }
    prioritize_mapped_file(files, variables, name, candidates);
    for (const FileCandidate& candidate : candidates) {
      const auto& [path, binary, directory] = candidate;
      const auto is_listed = [&](const DriverFile& other) {
        const bool is_equivalent = candidate.directory.search_method == SearchMethod::variable
                                       ? other.path == candidate.path
                                       : other.origin == DriverFile::Origin::system_search_path;
        return other.name == name && other.real_path == candidate.binary->path && is_equivalent;
      };
      if (std::ranges::any_of(driver_files, is_listed)) continue;
      const bool is_library = binary->format == BinaryFormat::library || !binary->error.empty();
      driver_files.push_back({.name = name,
                              .path = path,
                              .real_path = binary->path,
                              .origin = classify_driver_source(directory.search_method),
                              .reason = directory.format_reason(),
                              .version = parse_driver_version(binary->path),
                              .is_stub = binary->is_driver_stub,
                              .forward_note = binary->forward_note,
                              .error = is_library ? binary->error : "not a shared library"});
    }
  }
  return driver_files;
}

std::vector<SearchDirectory> remove_system_directories(std::vector<SearchDirectory> directories) {
  std::erase_if(directories, [](const SearchDirectory& directory) {
    return classify_driver_source(directory.search_method) ==
           DriverFile::Origin::system_search_path;
  });
  return directories;
}

// The index of the object whose search path locates libcuda: the first that links it, else the
// shared CUDA runtime, else the first CUDA object, which may link the runtime statically.
std::optional<size_t> find_driver_requester(const Root& root) {
  const auto& objects = root.process.get_objects();
  for (size_t index = 0; index < objects.size(); ++index) {
    if (contains(objects[index].get_binary().linkage.needed, k_libcuda)) return index;
  }
  if (const auto runtime_index = root.process.find_by_stem("libcudart")) return runtime_index;
  for (size_t index = root.first_object_index; index < objects.size(); ++index) {
    if (uses_cuda(objects[index].get_binary())) return index;
  }
  return std::nullopt;
}

std::vector<SearchDirectory> get_shell_search_directories(
    FileIndex& files, const EnvironmentVariables& shell_variables) {
  return ProcessModel(files, shell_variables, nullptr, k_host_cpu)
      .get_search_directories(std::nullopt);
}

}  // namespace

std::vector<DriverSearch> make_driver_searches(const ResolveContext& context,
                                               const std::vector<Root>& roots) {
  FileIndex& files = *context.files;
  const EnvironmentVariables& variables = *context.variables;
  std::vector<DriverSearch> searches{
      {.files = find_driver_libraries(
           files, variables,
           remove_system_directories(get_shell_search_directories(files, variables)), k_host_cpu)}};
  for (const Root& root : roots) {
    if (root.is_cpu_only || root.kind == Root::Kind::compiler) continue;
    const Cpu cpu = root.process.get_cpu() == Cpu::other ? k_host_cpu : root.process.get_cpu();
    searches.push_back(
        {root.name, root.feature, root.framework != nullptr && root.framework->opens_driver_link,
         find_driver_libraries(files, variables,
                               remove_system_directories(root.process.get_search_directories(
                                   find_driver_requester(root))),
                               cpu)});
  }
  return searches;
}

std::vector<DriverFile> find_driver_files(FileIndex& files,
                                          const EnvironmentVariables& shell_variables) {
  std::vector<SearchDirectory> directories = get_shell_search_directories(files, shell_variables);
  std::ranges::move(make_extra_directories(get_driver_directories(), "no search path"),
                    std::back_inserter(directories));
  return find_driver_libraries(files, shell_variables, directories, k_host_cpu);
}

}  // namespace cuvet
