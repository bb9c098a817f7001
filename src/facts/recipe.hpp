#pragma once

#include <optional>

#include "facts/environment_variables.hpp"
#include "facts/evidence.hpp"
#include "facts/gpu_code.hpp"
#include "facts/package_index.hpp"
#include "facts/requirement.hpp"

namespace cuvet {

enum class Installer : uint8_t { pip, uv_pip, uv, poetry, conda };

// What made a request, in the order of installation.
enum class RequestOrigin : uint8_t { base_image, recipe, fix };

// One installer command. Its requests are resolved together.
struct InstallStep {
  RequestOrigin origin = RequestOrigin::recipe;
  int index = 0;  // orders the commands of a recipe
  auto operator<=>(const InstallStep&) const = default;
};

// A request to install or remove one package.
struct PackageRequest {
  Requirement requirement;
  Installer installer = Installer::pip;
  PackageIndexes indexes{PackageIndex::make_pypi()};
  bool uses_first_index = false;  // only the first index that has the package is searched
  bool is_upgrade = false;
  bool skips_dependencies = false;
  bool is_removal = false;
  bool is_conditional = false;
  bool is_constraint = false;  // limits the version if something else requires the package
  InstallStep step;
  Evidence origin;

  [[nodiscard]] bool is_conda() const { return installer == Installer::conda; }
  [[nodiscard]] Ecosystem get_ecosystem() const {
    return is_conda() ? Ecosystem::conda : Ecosystem::pip;
  }
};

// A name and the recipe line that contains it.
struct NamedReference {
  std::string name;
  Evidence origin;
};

// A build from source, for the targets that the recipe lists.
struct Compilation {
  std::vector<CodeImage> images;
  std::string base_module;  // the framework that it extends; empty if none
  Evidence origin;
  bool is_from_other_stage = false;  // the compiler is not in the final image
};

// A command that starts a container without access to the GPU.
struct ContainerWithoutGpu {
  std::string corrected_command;
  Evidence origin;
  bool uses_sudo = false;
};

struct BatchJob {
  bool requests_gpu = false;
  std::string gpu_type;  // empty if the script specifies no type
  bool has_container_with_gpu = false;
  Evidence gpu_request_origin;
  std::vector<ContainerWithoutGpu> containers_without_gpu;
};

// Software that is not installed yet, described by the file that would install it.
struct Recipe {
  enum class Kind : uint8_t { packages, dockerfile, definition, script, profile, dependencies };

  Kind kind = Kind::packages;
  std::optional<NamedReference> image;
  // No NVIDIA software is present except what the image and the recipe install.
  bool is_self_contained = false;
  std::vector<NamedReference> system_packages;  // includes environment modules
  Version python;
  VersionRange python_range;
  std::vector<PackageRequest> package_requests;
  // Pins and removals of NVIDIA wheels that have no catalogue rows.
  std::vector<PackageRequest> library_changes;
  EnvironmentVariables variables;
  std::map<std::string, Evidence> variable_origins;
  std::vector<Compilation> compilations;
  std::optional<BatchJob> job;
};

}  // namespace cuvet
