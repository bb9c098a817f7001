#include "resolve/file_roots.hpp"

#include <ranges>
#include <set>

#include "resolve/environment_roots.hpp"
#include "resolve/framework_root.hpp"
#include "resolve/object_usage.hpp"
#include "resolve/tools.hpp"
#include "resolve/variants.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// Linker scripts are named like libraries, and are not corrupt.
bool is_linker_script(FileIndex& files, const Binary& binary) {
  constexpr uint64_t k_max_script_size = 4096;
  return binary.size < k_max_script_size &&
         (!files.find_text_after_key(binary.path, "GROUP").empty() ||
          !files.find_text_after_key(binary.path, "INPUT").empty());
}

// Returns "" if the file is valid.
std::string get_binary_error(FileIndex& files, const std::string& path, const Binary& binary) {
  if (!binary.error.empty()) return binary.error;
  if (binary.format != BinaryFormat::other || !has_binary_name(get_file_name(path)) ||
      is_linker_script(files, binary)) {
    return "";
  }
  return binary.size == 0 ? "the file is empty"
                          : "truncated or corrupt: the contents do not match the file extension";
}

// Returns each distinct binary in `paths` once. Adds unreadable files to `roots.unchecked`.
std::vector<FileCandidate> collect_readable_binaries(FileIndex& files, const Strings& paths,
                                                     RootSet& roots) {
  files.prefetch_binaries(paths);
  std::vector<FileCandidate> candidates;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    const Binary* binary = files.find_binary(path);
    if (binary == nullptr) {
      roots.unchecked.push_back({path, "the file was deleted, or is a dangling symlink"});
    } else if (const std::string error = get_binary_error(files, path, *binary); !error.empty()) {
      roots.unchecked.push_back({path, error});
    } else if (binary->format != BinaryFormat::other && seen.insert(binary->file_id).second) {
      candidates.push_back({path, binary, {.search_method = SearchMethod::path}});
    }
  }
  return candidates;
}

void set_file_root_identity(Root& root, const FileCandidate& file,
                            const std::string& target_directory) {
  root.id = get_file_name(file.path);
  root.name = root.id;
  root.path = file.path;
  root.family = {root.kind == Root::Kind::program ? file.path : target_directory};
  if (is_inside(file.path, target_directory) &&
      has_variant_tag(file.path.substr(target_directory.size()))) {
    root.variant_key = make_variant_key(file.path);
  }
}

Root make_program_root(const ResolveContext& context, const FileCandidate& file) {
  Root root(Root::Kind::program,
            ProcessModel(*context.files, *context.variables, file.binary, file.binary->cpu));
  for (size_t index = 0; index < root.process.get_objects().size(); ++index) {
    mark_used(root, index, "");
  }
  root.usages[0].is_entry_point = true;
  set_file_root_identity(root, file, context.target->path);
  finish_loading(root, context);
  return root;
}

std::shared_ptr<const Root> find_linked_framework(const Binary& binary,
                                                  const BaseFrameworks& bases) {
  for (const auto& base : bases) {
    for (const std::string& name : binary.linkage.needed) {
      if (find_framework_by_library(name) == base->framework) return base;
    }
  }
  return nullptr;
}

// The `parts` of one library, such as cuBLAS and cuBLASLt, form one root.
Root make_library_root(const ResolveContext& context, Root::Kind kind,
                       const std::vector<FileCandidate>& parts, const BaseFrameworks& bases,
                       const ExtraSearchPaths& extra_paths) {
  const FileCandidate& first = parts.front();
  const auto base = find_linked_framework(*first.binary, bases);
  Root root = make_python_root(context, kind, base, first.binary->cpu);
  root.base = base;
  set_file_root_identity(root, first, context.target->path);
  if (const Library* library = find_nvidia_library(first.binary->get_name());
      library != nullptr && context.target->is_directory) {
    root.name = trim(library->name + " " + first.binary->version.get_major_minor().get_text());
  }
  for (const FileCandidate& part : parts) load_entry_point(root, part.path, "", extra_paths);
  // An entry point belongs to this root even if `base` or the interpreter had already loaded it.
  for (size_t index = 0; index < root.usages.size(); ++index) {
    if (root.usages[index].is_entry_point) {
      root.first_object_index = std::min(root.first_object_index, index);
    }
  }
  finish_loading(root, context, extra_paths);
  return root;
}

// The directories that satisfy a library's dependencies when the loader's own search does not.
class SiblingIndex {
 public:
  SiblingIndex(const ResolveContext& context, const std::vector<FileCandidate>& candidates)
      : package_directories_(context.list_package_library_directories()) {
    for (const FileCandidate& candidate : candidates) {
      candidates_by_name_.try_emplace(get_file_name(candidate.path), candidate);
      candidates_by_name_.try_emplace(candidate.binary->get_name(), candidate);
    }
  }

  // The directory of `file`, those of installed packages, and those of its dependencies.
  [[nodiscard]] ExtraSearchPaths make_extra_search_paths(const FileCandidate& file) const {
    if (file.binary->format != BinaryFormat::library) return {};
    Strings directories{get_parent_path(file.path)};
    for (const std::string& directory : package_directories_) {
      if (directory != directories.front()) directories.push_back(directory);
    }
    std::set<std::string> seen;
    for (Strings pending = file.binary->linkage.needed; !pending.empty();) {
      const auto [name, is_new] = seen.insert(pending.back());
      pending.pop_back();
      const FileCandidate* dependency =
          is_new ? find_map_value(candidates_by_name_, *name) : nullptr;
      if (dependency == nullptr) continue;
      append_unique(directories, get_parent_path(dependency->path));
      pending.append_range(dependency->binary->linkage.needed);
    }
    return {.before_system = make_extra_directories(directories, "a sibling library")};
  }

 private:
  Strings package_directories_;
  std::map<std::string, FileCandidate> candidates_by_name_;
};

bool loads_cuda(const Root& root) {
  bool is_cuda_loaded = std::ranges::any_of(root.missing_libraries, [](const auto& missing) {
    return find_nvidia_library(missing.name) != nullptr;
  });
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& /*use*/) {
    is_cuda_loaded = is_cuda_loaded || uses_cuda(object.get_binary());
  });
  return is_cuda_loaded;
}

// GPU code embedded as data appears in no ELF header, so files that may have some are scanned.
void scan_for_embedded_gpu_code(FileIndex& files, const std::vector<FileCandidate>& candidates) {
  std::vector<ContentsRequest> requests;
  for (const FileCandidate& candidate : candidates) {
    const bool is_tool = static_cast<bool>(candidate.binary->version);
    if (!is_tool && !uses_cuda(*candidate.binary) &&
        !is_system_library(candidate.binary->get_name())) {
      requests.push_back({candidate.binary, BinaryScanScope::whole_file});
    }
  }
  files.prefetch_contents(requests);
}

bool is_in_toolkit(const FileCandidate& candidate, const std::vector<Root>& compilers) {
  return std::ranges::any_of(compilers, [&](const Root& compiler) {
    return is_inside(candidate.path, get_parent_path(get_parent_path(compiler.path)));
  });
}

// A toolkit's own programs are skipped. If other CUDA programs exist, the compilers are assumed to
// have built them, and become optional.
void add_program_roots(const ResolveContext& context, std::vector<FileCandidate> programs,
                       std::vector<Root>& compilers, RootSet& roots) {
  std::erase_if(programs, [&](const FileCandidate& candidate) {
    return is_in_toolkit(candidate, compilers);
  });
  scan_for_embedded_gpu_code(*context.files, programs);
  for (const FileCandidate& candidate : programs) {
    Root root = make_program_root(context, candidate);
    if (!candidate.binary->error.empty()) {
      append_unique(roots.unchecked, {candidate.path, candidate.binary->error});
    }
    if (!loads_cuda(root)) continue;
    roots.list.push_back(std::move(root));
    for (Root& compiler : compilers) compiler.feature = "compiling";
  }
}

void add_library_roots(const ResolveContext& context, const std::vector<FileCandidate>& candidates,
                       const SiblingIndex& siblings, const BaseFrameworks& bases, RootSet& roots) {
  std::map<std::string, std::vector<FileCandidate>> groups;
  for (const FileCandidate& candidate : candidates) {
    if (!uses_cuda(*candidate.binary) || is_driver_library(candidate.binary->get_name())) continue;
    const Library* library = find_nvidia_library(candidate.binary->get_name());
    const std::string name = candidate.binary->get_name();
    const std::string soname_suffix = name.substr(std::min(name.find(".so"), name.size()));
    groups[library == nullptr
               ? candidate.path
               : join_path(get_parent_path(candidate.path), library->name + soname_suffix)]
        .push_back(candidate);
  }
  for (const auto& [key, parts] : groups) {
    roots.list.push_back(make_library_root(context, Root::Kind::library, parts, bases,
                                           siblings.make_extra_search_paths(parts.front())));
  }
}

Root make_file_root(const ResolveContext& context, Root::Kind kind, const FileCandidate& candidate,
                    const SiblingIndex& siblings, const BaseFrameworks& bases) {
  return candidate.binary->format == BinaryFormat::program
             ? make_program_root(context, candidate)
             : make_library_root(context, kind, {candidate}, bases,
                                 siblings.make_extra_search_paths(candidate));
}

// The binaries among `paths`. Missing or unreadable files are not reported.
std::vector<FileCandidate> find_existing_binaries(FileIndex& files, const Strings& paths) {
  RootSet ignored;
  return collect_readable_binaries(files, paths, ignored);
}

// Adds an optional root for each CUDA file in `candidates` that no existing root loads.
// With `may_be_required`, an error in one makes the verdict `unknown`.
void add_unloaded_roots(const ResolveContext& context, const std::vector<FileCandidate>& candidates,
                        const BaseFrameworks& bases, bool may_be_required, RootSet& roots) {
  std::set<std::string> loaded;
  for (const Root& root : roots.list) {
    for (const LoadedObject& object : root.process.get_objects()) {
      loaded.insert(object.get_binary().file_id);
    }
  }
  const SiblingIndex siblings(context, candidates);
  Strings link_inputs;
  Strings nvidia_libraries;
  for (const FileCandidate& candidate : candidates) {
    const Binary& binary = *candidate.binary;
    if (!uses_cuda(binary) || loaded.contains(binary.file_id) ||
        is_driver_library(binary.get_name())) {
      continue;
    }
    if (binary.format == BinaryFormat::archive || binary.format == BinaryFormat::object) {
      link_inputs.push_back(get_file_name(candidate.path));
    } else if (find_nvidia_library(binary.get_name()) != nullptr) {
      nvidia_libraries.push_back(get_file_name(candidate.path));
    } else {
      Root& root = roots.list.emplace_back(
          make_file_root(context, Root::Kind::library, candidate, siblings, bases));
      root.feature = "code that uses " + root.name;
      root.may_be_required = may_be_required;
    }
  }
  for (const auto& [names, reason] :
       {std::pair(&link_inputs, "only the linker reads object files and static libraries"),
        std::pair(&nvidia_libraries, "nothing that was evaluated links these NVIDIA libraries")}) {
    if (!names->empty()) roots.unchecked.push_back({format_list(*names, 3), reason, false});
  }
}

void assign_to_package(const Package& package, Root& root) {
  root.package = &package;
  root.id = package.name;
  root.name = package.get_label();
  root.version = package.get_version();
  root.assign_family();
  root.from_conda = package.is_from_conda;
  if (contains(get_framework_table().native_code_optional, package.name)) {
    root.feature = package.name + "'s own kernels";
  }
}

}  // namespace

void add_file_roots(const ResolveContext& context, const Strings& paths,
                    const BaseFrameworks& bases, RootSet& roots) {
  const std::vector<FileCandidate> candidates =
      collect_readable_binaries(*context.files, paths, roots);
  if (!context.target->is_directory && paths.size() == 1 && roots.unchecked.empty() &&
      (candidates.empty() || candidates[0].binary->format == BinaryFormat::script) &&
      get_file_name(paths[0]) != "nvcc") {
    roots.unchecked.push_back({paths[0], "not an environment, a program, a library or GPU code"});
  }
  const auto filter_by_format = [&](std::initializer_list<BinaryFormat> formats) {
    std::vector<FileCandidate> matching_files;
    std::ranges::copy_if(candidates, std::back_inserter(matching_files),
                         [&](const FileCandidate& candidate) {
                           return contains(formats, candidate.binary->format);
                         });
    return matching_files;
  };
  const size_t initial_root_count = roots.list.size();
  std::vector<Root> compilers;
  const bool accepts_any_compiler =
      std::ranges::none_of(candidates, [](const FileCandidate& candidate) {
        return get_file_name(candidate.path) == "nvcc" || candidate.binary->has_fatbin_section;
      });
  for (const FileCandidate& candidate : candidates) {
    const bool represents_toolkit = get_file_name(candidate.path) == "nvcc" || accepts_any_compiler;
    if (auto root = represents_toolkit ? make_compiler_root(context, candidate) : std::nullopt) {
      compilers.push_back(std::move(*root));
    }
  }
  add_program_roots(context, filter_by_format({BinaryFormat::program}), compilers, roots);
  const SiblingIndex siblings(context, candidates);
  for (const auto& format_group :
       {filter_by_format({BinaryFormat::library}),
        filter_by_format({BinaryFormat::archive, BinaryFormat::object, BinaryFormat::fatbin,
                          BinaryFormat::cubin, BinaryFormat::ptx})}) {
    if (roots.list.size() > initial_root_count) break;
    scan_for_embedded_gpu_code(*context.files, format_group);
    add_library_roots(context, format_group, siblings, bases, roots);
    for (const FileCandidate& candidate : format_group) {
      if (!candidate.binary->error.empty()) {
        append_unique(roots.unchecked, {candidate.path, candidate.binary->error});
      }
    }
  }
  std::vector<FileCandidate> non_toolkit_files = candidates;
  std::erase_if(non_toolkit_files, [&](const FileCandidate& candidate) {
    return is_in_toolkit(candidate, compilers);
  });
  add_unloaded_roots(context, non_toolkit_files, bases, true, roots);
  std::ranges::move(compilers, std::back_inserter(roots.list));
}

void add_non_package_roots(const ResolveContext& context, RootSet& roots) {
  const Target& target = *context.target;
  for (const FileCandidate& candidate :
       find_existing_binaries(*context.files, target.entry_points)) {
    if (candidate.binary->format != BinaryFormat::program || candidate.binary->version) continue;
    Root root = make_program_root(context, candidate);
    if (loads_cuda(root)) roots.list.push_back(std::move(root));
  }
  const std::vector<FileCandidate> candidates =
      find_existing_binaries(*context.files, target.other_files);
  if (std::ranges::none_of(candidates, [](const FileCandidate& candidate) {
        return uses_cuda(*candidate.binary);
      })) {
    return;
  }
  // An image's command identifies what it runs, whereas any file of a project may be loaded.
  add_unloaded_roots(context, candidates, import_base_frameworks(context), !target.artifact, roots);
}

void add_package_roots(const ResolveContext& context, const Package& package,
                       const BaseFrameworks& bases, GpuFilePolicy gpu_files, RootSet& roots) {
  Strings paths;
  for (const PackageFile& file : package.binaries) {
    // Wheels can contain libraries for other platforms. A file of the recorded size is not corrupt.
    const Binary* binary = context.files->find_binary(file.path);
    const bool is_foreign_platform = binary != nullptr && binary->error.empty() &&
                                     binary->format == BinaryFormat::other &&
                                     binary->size == file.size;
    if (!is_foreign_platform) paths.push_back(file.path);
  }
  std::vector<FileCandidate> candidates = collect_readable_binaries(*context.files, paths, roots);
  candidates.append_range(find_existing_binaries(*context.files, package.programs));
  if (gpu_files == GpuFilePolicy::evaluate) {
    candidates.append_range(find_existing_binaries(*context.files, package.gpu_files));
  }
  std::erase_if(candidates, [](const FileCandidate& candidate) {
    return !uses_cuda(*candidate.binary) ||
           find_nvidia_library(candidate.binary->get_name()) != nullptr;
  });
  if (candidates.empty()) return;
  const SiblingIndex siblings(context, {});
  const bool has_library = std::ranges::any_of(candidates, [](const FileCandidate& candidate) {
    return candidate.binary->format == BinaryFormat::library;
  });
  for (const auto& [candidate, variant_key] :
       std::views::zip(candidates, make_variant_keys(candidates))) {
    Root& root = roots.list.emplace_back(
        make_file_root(context, Root::Kind::package, candidate, siblings, bases));
    assign_to_package(package, root);
    root.variant_key = package.name + variant_key;
    if (is_gpu_code_name(candidate.path)) {
      // A package selects among its modules at run time, so at least one must support the GPU.
      root.variant_key = package.name + " modules";
    } else if (package.is_from_conda || candidate.binary->format != BinaryFormat::program ||
               !has_library) {
      continue;
    }
    root.feature = format_string("{} in {}", get_file_name(candidate.path), package.name);
    root.may_be_required = true;
  }
}

}  // namespace cuvet
