#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "facts/environment_variables.hpp"
#include "facts/recipe.hpp"

// The steps of a fix, as data. fixes/commands.hpp formats them for a shell or a recipe, and
// check/verify_fixes.hpp applies them to the facts.
namespace cuvet {

// A path in an action may start with this prefix, which the user's shell expands.
constexpr std::string_view k_home_prefix = "$HOME/";

struct SetVariable {
  std::string name;
  std::string value;
  std::string comment;  // shown after the command
  bool operator==(const SetVariable&) const = default;
};

struct UnsetVariable {
  std::string name;
  bool operator==(const UnsetVariable&) const = default;
};

// Puts `directories` first in a search path such as LD_LIBRARY_PATH.
struct PrependPath {
  std::string name;
  Strings directories;
  bool operator==(const PrependPath&) const = default;
};

// A package index other than the installer's default.
struct IndexOption {
  enum class Mode : uint8_t { exclusive, additional, find_links };
  Mode mode = Mode::exclusive;
  std::string url;
  std::string name;  // under which uv and Poetry record the index in a project
  bool operator==(const IndexOption&) const = default;
};

struct InstallPackages {
  Installer installer = Installer::pip;
  // The interpreter or, for conda, the prefix to install into; empty for the active environment.
  std::string environment;
  Strings requirements;  // in the syntax of `installer`
  Strings options;       // such as --force-reinstall
  std::optional<IndexOption> index;
  Strings conda_channels;
  std::map<std::string, std::string> variables;  // set for this command only
  bool operator==(const InstallPackages&) const = default;
};

// Removes Python packages. `installer` and `environment` are as in `InstallPackages`.
struct RemovePackages {
  Installer installer = Installer::pip;
  std::string environment;
  Strings packages;
  bool operator==(const RemovePackages&) const = default;
};

// Creates an environment with packages from conda-forge. Exactly one of `prefix` and `name` is set.
struct CreateCondaEnvironment {
  std::string prefix;
  std::string name;
  Strings requirements;
  bool skips_confirmation = false;
  bool activates = false;
  bool operator==(const CreateCondaEnvironment&) const = default;
};

// Installs a Debian or Ubuntu package.
struct InstallSystemPackage {
  std::string package;
  bool operator==(const InstallSystemPackage&) const = default;
};

struct SetBaseImage {
  std::string image;
  bool operator==(const SetBaseImage&) const = default;
};

struct SetDriver {
  int branch = 0;
  bool uses_open_modules = false;
  bool operator==(const SetDriver&) const = default;
};

// Keeps a Slurm job off the nodes in `hostlist`, which is empty if their names are unknown.
struct ExcludeNodes {
  std::string hostlist;
  bool operator==(const ExcludeNodes&) const = default;
};

// A command or script line whose effect cuvet does not model.
struct RunCommand {
  std::string command;
  bool operator==(const RunCommand&) const = default;
};

using Action = std::variant<SetVariable, UnsetVariable, PrependPath, InstallPackages,
                            RemovePackages, CreateCondaEnvironment, InstallSystemPackage,
                            SetBaseImage, SetDriver, ExcludeNodes, RunCommand>;

// Returns the environment variable that `action` changes, or null.
const std::string* find_changed_variable(const Action& action);

// Makes the change of `action` to `variables`, if it has one. Always clears `mapped_libraries`,
// because an action applies to the next start of the program.
void apply_action(const Action& action, EnvironmentVariables& variables);

// Whether `action` installs packages, in an existing or a new environment.
bool installs_packages(const Action& action);

}  // namespace cuvet
