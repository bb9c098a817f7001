// The order of the search is that of ld.so(8). tests/cli/test_loader.py compares this model with
// the real loader on generated layouts.

#include "loader/process.hpp"

#include <bitset>
#include <span>

#include "knowledge/libraries.hpp"

namespace cuvet {
namespace {

void append_search_directories(std::vector<SearchDirectory>& directories, const Strings& paths,
                               SearchMethod search_method, const std::string& detail) {
  for (const std::string& path : paths) directories.push_back({path, search_method, detail});
}

// Returns the sorted `import_hashes` that no object exports. A process has far more exports than
// imports, so the exports are tested against a small bit filter instead of being indexed.
std::vector<uint32_t> find_undefined_hashes(std::vector<uint32_t> import_hashes,
                                            const std::vector<LoadedObject>& objects) {
  if (import_hashes.empty()) return import_hashes;
  constexpr uint32_t k_filter_size = 1U << 18U;
  std::bitset<k_filter_size> filter;
  std::ranges::sort(import_hashes);
  import_hashes.erase(std::ranges::unique(import_hashes).begin(), import_hashes.end());
  for (const uint32_t hash : import_hashes) filter.set(hash % k_filter_size);

  std::vector<bool> is_defined(import_hashes.size());
  size_t remaining_count = import_hashes.size();
  for (const LoadedObject& object : objects) {
    if (remaining_count == 0) break;
    for (const uint32_t hash : object.get_binary().linkage.export_hashes) {
      if (!filter[hash % k_filter_size]) continue;
      const auto match = std::ranges::lower_bound(import_hashes, hash);
      if (match == import_hashes.end() || *match != hash ||
          is_defined[match - import_hashes.begin()]) {
        continue;
      }
      is_defined[match - import_hashes.begin()] = true;
      --remaining_count;
    }
  }
  std::vector<uint32_t> undefined_hashes;
  for (size_t i = 0; i < import_hashes.size(); ++i) {
    if (!is_defined[i]) undefined_hashes.push_back(import_hashes[i]);
  }
  return undefined_hashes;
}

}  // namespace

bool LoadedObject::is_loadable() const {
  return get_binary().error.empty() && (file.directory.search_method == SearchMethod::path ||
                                        get_binary().format == BinaryFormat::library);
}

ProcessModel::ProcessModel(FileIndex& files, const EnvironmentVariables& variables,
                           const Binary* program, Cpu cpu)
    : files_(&files),
      variables_(&variables),
      context_{.working_directory = variables.working_directory,
               .cpu = cpu,
               .is_multiarch = has_multiarch_layout(files, cpu)},
      has_program_(program != nullptr) {
  std::vector<SearchDirectory> system_directories{{.search_method = SearchMethod::cache}};
  append_search_directories(system_directories, context_.get_default_directories(),
                            SearchMethod::default_directory, "");
  is_foreign_cpu_ = find_candidates(files, system_directories, "libc.so.6", cpu).empty();

  if (program != nullptr) {
    add_object({{program->path, program, {.search_method = SearchMethod::path}}}, "");
  }
  const bool is_static = program != nullptr && program->linkage.needed.empty();
  if (!is_static) load_preloads();
  resolve_needed_libraries(0, {});
}

void ProcessModel::load_preloads() {
  Strings names;
  const std::string preload_list = variables_->get_value("LD_PRELOAD");
  for (const std::string_view name : split_tokens(preload_list, " :")) names.emplace_back(name);
  const size_t variable_entry_count = names.size();
  for (const std::string& name : files_->get_loader_config().preload) names.push_back(name);

  const auto program = has_program_ ? std::optional<size_t>(0) : std::nullopt;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t next_index = objects_.size();
    if (load_library(names[i], program, get_search_directories(program)) != next_index) continue;
    objects_[next_index].parent_index = program;
    objects_[next_index].file.directory = {
        .search_method = SearchMethod::preload,
        .detail = i < variable_entry_count ? "LD_PRELOAD" : "/etc/ld.so.preload"};
    if (!objects_[next_index].is_loadable()) unload_from(next_index);  // the loader only warns
  }
}

PathContext ProcessModel::make_path_context(std::optional<size_t> object_index) const {
  PathContext context = context_;
  if (object_index || has_program_) {
    context.origin = objects_[object_index.value_or(0)].origin_directory;
  }
  return context;
}

std::vector<SearchDirectory> ProcessModel::get_search_directories(
    std::optional<size_t> caller, const ExtraSearchPaths& extra_paths) const {
  if (!caller && has_program_) caller = 0;
  const Linkage* caller_linkage = caller ? &objects_[*caller].get_binary().linkage : nullptr;
  std::vector<SearchDirectory> directories = extra_paths.prepended;

  if (caller_linkage != nullptr && !caller_linkage->runpath) {
    std::vector<size_t> chain;
    for (auto index = caller; index; index = objects_[*index].parent_index) chain.push_back(*index);
    if (has_program_) append_unique(chain, 0);
    for (const size_t index : chain) {
      const Binary& rpath_owner = objects_[index].get_binary();
      if (!rpath_owner.linkage.rpath || rpath_owner.linkage.runpath) continue;
      append_search_directories(
          directories, make_path_context(index).expand_path_list(*rpath_owner.linkage.rpath, ":"),
          SearchMethod::rpath, rpath_owner.get_name());
    }
  }
  append_search_directories(
      directories,
      make_path_context({}).expand_path_list(variables_->get_value("LD_LIBRARY_PATH"), ":;"),
      SearchMethod::variable, "LD_LIBRARY_PATH");
  if (caller_linkage != nullptr && caller_linkage->runpath) {
    append_search_directories(
        directories, make_path_context(caller).expand_path_list(*caller_linkage->runpath, ":"),
        SearchMethod::runpath, objects_[*caller].get_binary().get_name());
  }
  directories.append_range(extra_paths.before_system);
  if (caller_linkage == nullptr || !caller_linkage->skips_default_directories) {
    directories.push_back({.search_method = SearchMethod::cache});
    append_search_directories(directories, context_.get_default_directories(),
                              SearchMethod::default_directory, "");
  }
  directories.append_range(extra_paths.appended);
  return directories;
}

std::optional<size_t> ProcessModel::find_by_name(const std::string& name) const {
  for (size_t index = 0; index < objects_.size(); ++index) {
    if (contains(objects_[index].names, name)) return index;
  }
  return std::nullopt;
}

std::optional<size_t> ProcessModel::find_by_stem(const std::string& pattern) const {
  for (size_t index = 0; index < objects_.size(); ++index) {
    if (matches_glob(pattern, get_library_stem(objects_[index].get_binary().get_name()))) {
      return index;
    }
  }
  return std::nullopt;
}

bool ProcessModel::is_assumed_present(const std::string& name) const {
  return is_foreign_cpu_ && find_library(name) == nullptr;
}

size_t ProcessModel::add_object(std::vector<FileCandidate> candidates, const std::string& name) {
  LoadedObject object{.file = candidates.front(),
                      .shadowed = {candidates.begin() + 1, candidates.end()}};
  if (!name.empty()) object.names.push_back(name);
  if (!object.get_binary().linkage.soname.empty()) {
    append_unique(object.names, object.get_binary().linkage.soname);
  }
  // $ORIGIN is the directory in which the library was found, even if the file there is a symlink.
  const std::string directory = get_parent_path(object.file.path);
  const std::string& real_directory = files_->get_directory(directory).path;
  object.origin_directory = real_directory.empty() ? directory : real_directory;
  objects_.push_back(std::move(object));
  return objects_.size() - 1;
}

std::optional<size_t> ProcessModel::load_library(const std::string& name,
                                                 std::optional<size_t> requester,
                                                 const std::vector<SearchDirectory>& directories) {
  std::vector<FileCandidate> candidates;
  const auto loaded_index = find_by_name(name);
  if (!name.contains('/')) {
    candidates = find_candidates(*files_, directories, name, context_.cpu);
    prioritize_mapped_file(*files_, *variables_, name, candidates);
  } else {
    const std::string path =
        name.starts_with('/') ? name : make_path_context(requester).expand_path(name);
    if (const Binary* binary = files_->find_binary(path)) {
      candidates.push_back({path, binary, {.search_method = SearchMethod::path}});
    }
  }

  auto index = loaded_index;
  for (size_t other_index = 0; other_index < objects_.size() && !index && !candidates.empty();
       ++other_index) {
    if (is_same_file(objects_[other_index].get_binary(), *candidates.front().binary)) {
      index = other_index;
    }
  }
  if (!index) {
    return candidates.empty() ? std::nullopt
                              : std::optional(add_object(std::move(candidates), name));
  }

  // An already loaded name is reused, and so shadows the candidates of this search.
  LoadedObject& object = objects_[*index];
  append_unique(object.names, name);
  for (FileCandidate& candidate : candidates) {
    if (!is_same_file(*candidate.binary, object.get_binary())) {
      append_distinct_file(object.shadowed, std::move(candidate));
    }
  }
  return index;
}

std::optional<size_t> ProcessModel::open_library(const std::string& name,
                                                 std::optional<size_t> caller,
                                                 const ExtraSearchPaths& extra_paths) {
  const size_t first_index = objects_.size();
  const auto index = load_library(name, caller,
                                  name.contains('/') ? std::vector<SearchDirectory>()
                                                     : get_search_directories(caller, extra_paths));
  resolve_needed_libraries(first_index, extra_paths);
  return index;
}

void ProcessModel::resolve_needed_libraries(size_t first_index,
                                            const ExtraSearchPaths& extra_paths) {
  // Breadth-first order determines whose search path resolves a library that several objects need.
  for (size_t index = first_index; index < objects_.size(); ++index) {
    if (!objects_[index].is_loadable()) continue;
    const std::vector<SearchDirectory> searched_directories =
        get_search_directories(index, extra_paths);
    for (const std::string& name : objects_[index].get_binary().linkage.needed) {
      if (is_driver_library(name)) continue;
      const size_t next_index = objects_.size();
      if (const auto dependency_index = load_library(name, index, searched_directories)) {
        if (*dependency_index == next_index) objects_[next_index].parent_index = index;
        objects_[index].dependencies.push_back(*dependency_index);
      } else if (!is_assumed_present(name)) {
        objects_[index].missing_libraries.push_back({name, searched_directories});
      }
    }
  }
  for (size_t index = first_index; index < objects_.size(); ++index) {
    check_symbol_versions(objects_[index]);
  }
  check_symbols_from(first_index);
}

void ProcessModel::check_symbol_versions(LoadedObject& object) const {
  for (const auto& [name, versions] : object.get_binary().linkage.versions_needed) {
    const auto provider_index = find_by_name(name);
    if (!provider_index) continue;
    // For a library without any versions the loader only warns.
    const Strings& defined_versions =
        objects_[*provider_index].get_binary().linkage.versions_defined;
    for (const std::string& version : versions) {
      if (!defined_versions.empty() && !contains(defined_versions, version)) {
        object.missing_versions.push_back({version, *provider_index});
      }
    }
  }
}

// Symbols are looked up in the whole process, a superset of the loader's lookup scopes, so a symbol
// reported here is undefined regardless of the dlopen flags.
void ProcessModel::check_symbols_from(size_t first_index) {
  // With a missing or unloadable library, the loader fails before symbol resolution and that
  // library's exports are unknown.
  const auto is_incomplete = [](const LoadedObject& object) {
    return !object.is_loadable() || !object.missing_libraries.empty();
  };
  const std::span new_objects = std::span(objects_).subspan(first_index);
  std::vector<size_t> reachable_indexes;
  for (size_t index = first_index; index < objects_.size(); ++index) {
    reachable_indexes.push_back(index);
  }
  for (size_t next_index = 0; next_index < reachable_indexes.size(); ++next_index) {
    const LoadedObject& object = objects_[reachable_indexes[next_index]];
    if (is_incomplete(object)) return;
    for (const size_t dependency : object.dependencies) {
      append_unique(reachable_indexes, dependency);
    }
  }

  std::vector<uint32_t> import_hashes;
  for (const LoadedObject& object : new_objects) {
    for (const ImportedSymbol& symbol : object.get_binary().linkage.imports) {
      import_hashes.push_back(symbol.hash);
    }
  }
  const std::vector<uint32_t> undefined_hashes =
      find_undefined_hashes(std::move(import_hashes), objects_);
  for (LoadedObject& object : new_objects) {
    for (const ImportedSymbol& symbol : object.get_binary().linkage.imports) {
      if (!std::ranges::binary_search(undefined_hashes, symbol.hash) ||
          is_driver_or_python_symbol(symbol.name)) {
        continue;
      }
      if (!is_foreign_cpu_ || find_library_by_symbol(symbol.name) != nullptr) {
        object.undefined_symbols.push_back(symbol.name);
      }
    }
  }
}

bool ProcessModel::is_valid_from(size_t index) const {
  return std::ranges::all_of(std::span(objects_).subspan(index), [](const LoadedObject& object) {
    return object.is_loadable() && object.missing_libraries.empty() &&
           object.missing_versions.empty() && object.undefined_symbols.empty();
  });
}

void ProcessModel::unload_from(size_t index) {
  objects_.resize(index);
}

}  // namespace cuvet
