#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "facts/binary.hpp"
#include "shell/expansion.hpp"
#include "shell/expansion_budget.hpp"
#include "shell/grammar.hpp"

// Evaluates a shell script statically, without running any command.
namespace cuvet {

struct ShellWord : ExpandedWord {
  SourceRange range;  // of the unexpanded word, with its quotes
  // The unexpanded text, with quotes; for a field produced by word splitting, an equivalent.
  std::string source_text;
};

using ShellWords = std::span<const ShellWord>;

struct ScriptCommand {
  std::vector<ShellWord> words;
  std::string output_path;
  bool appends_output = false;  // >> rather than >
  std::string redirections;
  RawWord here_document;
  std::string upstream_command;  // the previous command in the pipeline, unexpanded
  // Depends on a condition that is known only at run time; the first branch is assumed to be taken.
  bool is_conditional = false;
  // Is in another branch of such a condition, so it may run instead of the assumed branch.
  bool is_alternative = false;
};

struct ShellFunction {
  std::vector<RawCommand> body;
  std::string file_name;  // the file that the ranges in `body` refer to
};

// The functions that have been defined, by name.
using ShellFunctions = std::map<std::string, std::shared_ptr<const ShellFunction>>;

// State shared between a script and the scripts that it sources. The pointers are not owned.
struct ShellState {
  const EnvironmentVariables* variables;
  ShellFunctions* functions;
  ExpansionBudget* budget;
  std::string file_name;  // identifies the file that contains the script
  std::string script_directory;
  Cpu cpu = k_host_cpu;  // the output of `uname -m`
};

// Calls `on_command` for each command or assignment that may run, expanded with the current
// variable values. Inlines function calls and unrolls `for` loops. `arguments` are the positional
// parameters, or nullopt if unknown. `text` begins at `start` in its file. Throws ParseError.
void evaluate_script(std::string_view text, SourcePosition start, const ShellState& state,
                     std::optional<std::vector<ExpandedWord>> arguments,
                     const std::function<void(const ScriptCommand&)>& on_command);

}  // namespace cuvet
