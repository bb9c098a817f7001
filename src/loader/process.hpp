#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/search.hpp"

namespace cuvet {

// A needed library that was not found.
struct UnresolvedLibrary {
  std::string name;
  std::vector<SearchDirectory> searched_directories;
};

// A symbol version, such as GLIBCXX_3.4.30, that the loaded copy of a library lacks.
struct MissingSymbolVersion {
  std::string version;
  size_t provider_index = 0;
};

struct LoadedObject {
  FileCandidate file;
  std::vector<FileCandidate> shadowed;  // other candidates, later in the search order
  Strings names;                        // the soname and each name that it was requested by
  std::string origin_directory;         // the value of $ORIGIN
  std::optional<size_t> parent_index;   // the object whose DT_NEEDED entry loaded it
  std::vector<size_t> dependencies;

  std::vector<UnresolvedLibrary> missing_libraries;
  std::vector<MissingSymbolVersion> missing_versions;
  Strings undefined_symbols;

  [[nodiscard]] const Binary& get_binary() const { return *file.binary; }
  [[nodiscard]] bool is_loadable() const;
};

// Directories from which the application is assumed to load libraries that the loader would not
// find.
struct ExtraSearchPaths {
  std::vector<SearchDirectory> prepended;
  std::vector<SearchDirectory>
      before_system;  // searched before the cache and the default directories
  std::vector<SearchDirectory> appended;
};

// A model of glibc's dynamic loader, for one process. The real loader stops at the first error;
// this model records the error on the affected object and continues.
//
// Driver libraries belong to the machine and are assumed present. So are system libraries, when the
// file tree has no libc for `cpu`.
class ProcessModel {
 public:
  // `program` may be null if the executable is unknown. `files`, `variables` and `program` must
  // outlive this object.
  ProcessModel(FileIndex& files, const EnvironmentVariables& variables, const Binary* program,
               Cpu cpu);

  // Models dlopen with RTLD_NOW, called from the object at index `caller`, or from the program if
  // `caller` is nullopt. Returns the object's index, or nullopt if the library is not found.
  std::optional<size_t> open_library(const std::string& name, std::optional<size_t> caller = {},
                                     const ExtraSearchPaths& extra_paths = {});
  // Returns the directories that `open_library` searches, in order.
  [[nodiscard]] std::vector<SearchDirectory> get_search_directories(
      std::optional<size_t> caller, const ExtraSearchPaths& extra_paths = {}) const;

  // Whether all objects from `index` on load without an error.
  [[nodiscard]] bool is_valid_from(size_t index) const;
  // Removes the objects from `index` on, as a failed dlopen does.
  void unload_from(size_t index);

  [[nodiscard]] const std::vector<LoadedObject>& get_objects() const { return objects_; }
  // Returns the index of the first object whose name, up to the first dot, matches the glob
  // `pattern`.
  [[nodiscard]] std::optional<size_t> find_by_stem(const std::string& pattern) const;
  [[nodiscard]] bool has_program() const { return has_program_; }
  [[nodiscard]] bool is_foreign_cpu() const { return is_foreign_cpu_; }
  [[nodiscard]] Cpu get_cpu() const { return context_.cpu; }

 private:
  [[nodiscard]] std::optional<size_t> find_by_name(const std::string& name) const;
  [[nodiscard]] PathContext make_path_context(std::optional<size_t> object_index) const;
  [[nodiscard]] bool is_assumed_present(const std::string& name) const;
  std::optional<size_t> load_library(const std::string& name, std::optional<size_t> requester,
                                     const std::vector<SearchDirectory>& directories);
  size_t add_object(std::vector<FileCandidate> candidates, const std::string& name);
  void load_preloads();
  void resolve_needed_libraries(size_t first_index, const ExtraSearchPaths& extra_paths);
  void check_symbol_versions(LoadedObject& object) const;
  void check_symbols_from(size_t first_index);

  FileIndex* files_;
  const EnvironmentVariables* variables_;
  PathContext context_;
  bool has_program_;
  bool is_foreign_cpu_ = false;
  std::vector<LoadedObject> objects_;
};

}  // namespace cuvet
