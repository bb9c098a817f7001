#pragma once

#include "recipes/arguments.hpp"
#include "recipes/recipe_builder.hpp"

// Readers that extract package requests from installer command lines and files. Each throws
// ParseError for a malformed file.
namespace cuvet {

class TomlTable;

// `tokens` excludes the program name.
void read_pip_command(RecipeBuilder& builder, const SourceFile& source, ShellWords tokens,
                      Installer installer);
void read_conda_command(RecipeBuilder& builder, const SourceFile& source, ShellWords tokens);
// For uv and Poetry; `argv[0]` is the program. Returns the command passed to `run`, or nullopt for
// other subcommands.
std::optional<std::vector<ShellWord>> read_project_command(RecipeBuilder& builder,
                                                           const SourceFile& source,
                                                           ShellWords argv);
// For pipx, uvx and `uv tool`, which install each package into a separate environment.
void read_tool_install(RecipeBuilder& builder, const SourceFile& source, ShellWords argv);
// Records what `pip install DIRECTORY` would install. `origin` is that command.
void read_local_project(RecipeBuilder& builder, const std::string& directory,
                        const Evidence& origin);

// Reads a requirements file, or the output of `conda list --export`.
void read_requirements(RecipeBuilder& builder, const SourceFile& source,
                       Installer installer = Installer::pip);
// Reads `lines` as one requirements file, such as the `pip:` list of a conda environment.
void read_requirement_lines(RecipeBuilder& builder, const SourceFile& source, ShellWords lines);
void read_conda_environment(RecipeBuilder& builder, const SourceFile& source);

// The extras and dependency groups that a command selects, by normalised name.
struct ProjectSelection {
  Strings extras;
  Strings groups;
  bool has_all_extras = false;
  bool has_all_groups = false;
  bool has_default_groups = true;
  bool infers_gpu_extra =
      false;  // no command selects extras, so one with a GPU-related name is used
};
void read_pyproject(RecipeBuilder& builder, const SourceFile& source,
                    const ProjectSelection& selection);
// Reads uv.lock, poetry.lock or pylock.toml. Among several builds of a package, prefers one whose
// variant is in `extras`.
void read_lock_file(RecipeBuilder& builder, const SourceFile& source, const Strings& extras = {});

// Returns the optional-dependencies keys of the [project] table `project` that the extras `names`
// select, directly or through a self-referencing requirement.
Strings list_selected_extras(const TomlTable& project, Strings names);

// The requirements that a project's metadata declares, which is all that pip reads.
struct ProjectRequirements {
  SourceFile file;
  std::vector<ShellWord> lines;
};
// Returns nullopt if the project uses other metadata, which has then been read or reported as
// unchecked.
std::optional<ProjectRequirements> read_project_metadata(RecipeBuilder& builder,
                                                         const std::string& directory,
                                                         const Strings& extras, Installer installer,
                                                         const Evidence& origin);

// Adds a request for `spec`, such as "pytorch::pytorch=1.12.1=py3.9_cuda11.3_cudnn8.3.2_0", from
// `channels`.
void add_conda_spec(RecipeBuilder& builder, std::string_view spec, const Strings& channels,
                    const Evidence& origin);

}  // namespace cuvet
