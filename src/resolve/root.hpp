#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "diagnostics/fix.hpp"
#include "facts/target.hpp"
#include "knowledge/frameworks.hpp"
#include "loader/process.hpp"

namespace cuvet {

// How a root uses one loaded object. An empty `feature` means that the object is required.
struct ObjectUsage {
  bool is_used = false;
  std::string feature;          // lost if the object does not load
  std::string code_feature;     // lost if it loads, but its GPU code does not run
  bool is_entry_point = false;  // named by the user or the framework table, not a dependency
  const Library* library = nullptr;
};

struct MissingLibrary {
  std::string name;
  std::string needed_by;  // a path
  std::vector<SearchDirectory> searched_directories;
  std::string feature;
  Strings off_path_files;  // installed, but not on the search path
  Strings other_versions;  // the same library under another soname
};

// The ptxas, headers and host compiler that an nvcc uses.
struct Toolkit {
  std::optional<FileCandidate> ptxas;
  std::string include_directory;
  Version header_version;
  int max_gcc_major = 0;
  std::string gcc_path;
  int gcc_major = 0;  // 0 if gcc is not found or the version check is disabled
  Strings supported_gcc_paths;
  Version glibc_version;
  std::string conflicting_function;  // declared by both glibc and the toolkit
};

// The result of the search for one compiler component, such as nvcc, ptxas or libdevice.
struct Tool {
  const ToolSpec* spec = nullptr;
  std::vector<FileCandidate> candidates;           // the selected file, then those that it shadows
  std::vector<FileCandidate> outdated_candidates;  // older than the framework accepts
  Strings searched_paths;
  std::vector<FileCandidate>
      off_path_candidates;  // installed, but not on the framework's search path
  std::optional<Toolkit> toolkit;
  std::vector<Arch> explicit_targets;  // set by a recipe, regardless of the GPU
  // The release of a system toolkit that is used because the environment lacks the tool.
  Version system_toolkit_release;
};

// The line of a recipe that a root comes from.
struct RecipeOrigin {
  Evidence line;
  bool is_assumed = false;  // the line does not pin the release
};

// A framework, package, program or library, evaluated as a separate process.
struct Root {
  enum class Kind : uint8_t { framework, package, program, library, compiler };

  Root(Kind root_kind, ProcessModel initial_process)
      : kind(root_kind), process(std::move(initial_process)) {}

  Kind kind;
  std::string id;    // the argument of --package
  std::string name;  // "PyTorch 2.7.1"
  std::string
      path;  // its file or package directory; for a recipe, a key of `Software::synthetic_paths`
  FamilyId family;  // shared with its extensions
  // Roots with the same key are builds of one module for different GPUs or CUDA releases. The
  // program loads whichever is compatible.
  std::string variant_key;
  std::string feature;  // if not empty, the whole root is optional and only this feature needs it
  // With `feature`: the target may load this root, so an error in it makes the verdict `unknown`.
  bool may_be_required = false;
  bool is_specialised = false;  // built for fewer GPUs than the rest of its package

  const Framework* framework = nullptr;
  const Framework* compiled_against = nullptr;  // for a source build in a recipe
  const Package* package = nullptr;
  std::vector<const Package*> plugins;
  std::shared_ptr<const Root> base;  // the framework that it extends
  bool from_conda = false;
  Version version;
  Version cuda;   // the release that it was built for
  Version cudnn;  // the minimum supported version
  bool is_cpu_only = false;
  const Package* overwritten_by = nullptr;
  Strings available_variants;  // CUDA releases; set only with `missing_variant`
  std::string missing_variant;
  std::optional<RecipeOrigin> recipe_origin;
  std::string
      required_preload_call;  // a call that the program must make for its libraries to be found

  ProcessModel process;
  size_t first_object_index = 0;       // earlier objects belong to the interpreter or `base`
  size_t first_lazy_object_index = 0;  // this and later objects are loaded on demand
  std::vector<ObjectUsage> usages;     // parallel to the objects of `process`
  std::vector<MissingLibrary> missing_libraries;
  std::vector<Tool> tools;
  std::vector<Unchecked> unchecked;
  // Libraries that it opens at run time under a soname that could not be determined.
  std::vector<Unchecked> unknown_sonames;

  // Identifies the root independently of `name`, which is for display. The roots of one package,
  // and equal builds in different targets, have the same key.
  [[nodiscard]] std::string get_key() const;
  // Makes the root a member of the family of `base` or, without one, the first member of its own.
  // Call it once the fields of `get_key` are set.
  void assign_family();

  // Calls `visit(object, usage)` for each used object that this root, not `base`, has loaded.
  template <typename Visit>
  void for_each_object(const Visit& visit) const {
    for (size_t index = first_object_index; index < usages.size(); ++index) {
      if (usages[index].is_used) visit(process.get_objects()[index], usages[index]);
    }
  }

  // For each tool name, the first element of `tools` whose spec applies to `gpu`.
  [[nodiscard]] std::vector<const Tool*> select_tools(Arch gpu) const;
};

}  // namespace cuvet
