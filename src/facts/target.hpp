#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "facts/recipe.hpp"

namespace cuvet {

struct PackageFile {
  std::string path;
  uint64_t size = 0;  // from the package metadata; 0 if not recorded
};

struct Package {
  std::string name;  // normalised
  std::string version_text;
  bool is_from_conda = false;
  std::string build_string;    // conda's build string
  std::string site_directory;  // the parent of its .dist-info; empty for a conda package
  std::vector<Requirement> requirements;
  std::vector<PackageFile> binaries;
  Strings programs;   // paths of the files that may be executables
  Strings gpu_files;  // paths of standalone cubins, fatbins and PTX files
  std::string error;  // why the package metadata could not be read

  [[nodiscard]] Version get_version() const { return Version(version_text); }
  [[nodiscard]] std::string get_label() const {
    return version_text.empty() ? name : name + " " + version_text;
  }
};

// One line of an activation script, with its references not yet expanded.
struct VariableAssignment {
  std::string name;
  std::string value;
  std::string script;
};

struct PythonEnvironment {
  enum class Kind : uint8_t { plain, venv, conda };
  Kind kind = Kind::plain;
  std::string prefix;
  std::string interpreter;  // empty if there is none
  Version python;
  Strings search_path;                                  // sys.path without the standard library
  std::map<std::string, std::string> editable_modules;  // module name to parent directory
  std::vector<VariableAssignment> activation_assignments;
  std::vector<Package> packages;  // in the order of `search_path`, then conda's
};

class FileIndex;

// The archive or image that contains a target. The target's paths refer to it, not to the host.
struct Artifact {
  enum class Kind : uint8_t { package, archive, image, apptainer };
  Kind kind = Kind::package;
  std::string name;  // the command-line argument
  std::string package;
  std::string root_directory = "/";
  Strings package_files;  // packages only: its binaries, excluding those of sibling packages
  EnvironmentVariables variables;
  std::shared_ptr<FileIndex> file_index;
  // The libcuda files of an image.
  std::string compat_driver;
  std::string bundled_driver;

  [[nodiscard]] bool is_image() const { return kind >= Kind::image; }
};

// The software specified on the command line.
struct Target {
  std::string path;
  bool is_directory = false;
  std::optional<PythonEnvironment> environment;
  // Programs, libraries and GPU code. If `environment` is also set, only these are evaluated.
  Strings files;
  // Set with `environment`: the programs that an image starts, and all other binaries outside the
  // environment, which may or may not be loaded.
  Strings entry_points;
  Strings other_files;
  // The libraries mapped by a running process. Only the roots among them are evaluated.
  Strings mapped_libraries;
  std::vector<Unchecked> unchecked;
  std::optional<Recipe> recipe;
  std::optional<Artifact> artifact;

  [[nodiscard]] bool is_machine_only() const { return path.empty(); }
};

}  // namespace cuvet
