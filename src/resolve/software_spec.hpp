#pragma once

#include "resolve/software.hpp"

// Software that has no files to read, described by its versions. An empty version is unknown.
// Recipes and logs each make a `SoftwareSpec`, and resolve/synthesize.hpp makes it a `Software`.
namespace cuvet {

// A library or a compiler.
struct BinarySpec {
  std::string file_name;
  Location location;  // shown in place of its path
  Version version;
  Version cuda;  // the release that it was built with
  std::vector<CodeImage> images;
};

// The members correspond to those of `Tool`.
struct CompilerSpec {
  const ToolSpec* tool = nullptr;    // in the framework table, or from `get_standalone_tool`
  std::optional<BinarySpec> binary;  // nullopt if it is required, but missing
  std::optional<Toolkit> toolkit;
  bool has_matching_ptxas = false;  // `toolkit` has a ptxas of the same version as `binary`
  std::vector<Arch> explicit_targets;
};

// The members correspond to those of `Root`. An index refers to an earlier element of
// `SoftwareSpec::roots`.
struct RootSpec {
  Root::Kind kind = Root::Kind::program;
  std::string id;
  std::string name;
  Location location;
  std::string feature;
  bool is_selected =
      true;  // if false, it is not evaluated, and can only be the base of other roots
  const Framework* framework = nullptr;
  const Framework* compiled_against = nullptr;
  std::optional<Package> package;
  std::optional<Package> overwritten_by;
  std::optional<size_t> base_index;    // the framework that it extends
  std::optional<size_t> family_index;  // the root whose family it joins; by default it has its own
  Version version;
  Version cuda;
  Version cudnn;
  bool is_cpu_only = false;
  std::optional<RecipeOrigin> recipe_origin;
  std::vector<BinarySpec> libraries;
  std::vector<MissingLibrary> missing_libraries;
  std::vector<CompilerSpec> compilers;
  std::vector<Unchecked> unchecked;

  // The value of `Root::path`.
  [[nodiscard]] std::string get_path() const { return to_string(location); }
};

// The members correspond to those of `Software`.
struct SoftwareSpec {
  CatalogueView catalogue;
  std::shared_ptr<const Target> target;
  std::shared_ptr<const InstallPlan> install_plan;
  EnvironmentVariables variables;
  std::vector<RootSpec> roots;
  std::vector<Unchecked> unchecked;
};

// The code that NVIDIA's libraries of release `cuda` are documented to have.
std::vector<CodeImage> list_nvidia_library_images(const Version& cuda);

// A compiler that no framework searches for. `compiler` is nvcc, ptxas or nvrtc.
const ToolSpec& get_standalone_tool(Component compiler);

}  // namespace cuvet
