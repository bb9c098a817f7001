#pragma once

#include "recipes/arguments.hpp"
#include "recipes/recipe_builder.hpp"

namespace cuvet {

// Records in `builder` what the commands of `source` would install, set and build. `arguments` are
// the positional parameters, or nullopt if unknown. Throws ParseError.
void read_script(RecipeBuilder& builder, const SourceFile& source,
                 std::optional<std::vector<ExpandedWord>> arguments = {});

// In containers.cpp. `argv` is `command` without any wrapper such as sudo. Returns the command that
// runs in the container (empty if none is evaluated), or nullopt if `argv[0]` is not a container
// runtime.
std::optional<std::vector<ShellWord>> read_container_command(RecipeBuilder& builder,
                                                             const SourceFile& source,
                                                             const ScriptCommand& command,
                                                             ShellWords argv);

// In compilations.cpp. Records a command that compiles GPU code, and its targets if they are
// listed.
void read_compilation(RecipeBuilder& builder, const SourceFile& source, ShellWords argv);

// In scripts.cpp. Each reads the script that a command runs, or reports it as unchecked.
// `argv[0]` is the shell, `source`, or the program's path.
void read_shell_command(RecipeBuilder& builder, const SourceFile& source,
                        const ScriptCommand& command, ShellWords argv);
void read_program_command(RecipeBuilder& builder, const SourceFile& source, ShellWords argv);
// `script` is the file argument of a Python interpreter.
void read_python_script(RecipeBuilder& builder, const SourceFile& source, const ShellWord& script);
// Returns the path of the program `name` if the recipe copied it to the default PATH, else "".
std::string find_copied_program(const RecipeBuilder& builder, const std::string& name);
// `name` is a conda environment name, or a path to or inside an environment. Ignores an empty
// `name`.
void record_environment_switch(RecipeBuilder& builder, const std::string& name);
// For `conda activate` and `source bin/activate`.
void record_activation(RecipeBuilder& builder, const Evidence& origin);

// In file_changes.cpp. Records the files that a command writes, so that their stale contents are
// not read. Returns true if the command has no other effect.
bool read_file_changes(RecipeBuilder& builder, const SourceFile& source,
                       const ScriptCommand& command, ShellWords argv);
// Reports `path` as unchecked if it is a pip, uv or conda configuration file that may select other
// builds. `text` is its contents, or nullopt if unknown.
void check_installer_configuration(RecipeBuilder& builder, const std::string& path,
                                   std::optional<std::string_view> text, const Evidence& origin);

// Like `check_installer_configuration`, for a file or directory `path` that was copied to
// `destination` in an image.
void check_copied_configuration(RecipeBuilder& builder, const std::string& path,
                                const std::string& destination, const Evidence& origin);

// In system_packages.cpp, for apt, yum, `module load` and the like.
void read_system_command(RecipeBuilder& builder, const SourceFile& source, ShellWords argv);
// Returns 3.10 for python3.10 and pip3.10, or an empty Version if `name` has none.
Version parse_python_version_suffix(std::string_view name);
bool mentions_cuda(std::string_view text);

// In dockerfile.cpp, apptainer_definition.cpp and slurm_directives.cpp.
void read_dockerfile(RecipeBuilder& builder, const SourceFile& source);
void read_apptainer_definition(RecipeBuilder& builder, const SourceFile& source);
BatchJob read_batch_directives(const SourceFile& source);

}  // namespace cuvet
