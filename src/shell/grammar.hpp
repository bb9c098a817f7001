#pragma once

#include <optional>
#include <span>

#include "shell/lexer.hpp"

// Recognizes keywords, assignments and function definitions in the lexer's output.
namespace cuvet {

bool is_shell_keyword(std::string_view word);

// Returns "NAME" for NAME=value, or "" if `word` is not an assignment.
std::string_view parse_assignment_name(std::string_view word);

struct FunctionDefinition {
  std::string name;
  std::vector<RawCommand> body;  // from the opening brace to the closing brace
  size_t last_index = 0;         // index in the script of the command that has the closing brace
};

// Returns the definition, `name() {` or `function name {`, that starts at `commands[index]`.
std::optional<FunctionDefinition> find_function_definition(std::span<const RawCommand> commands,
                                                           size_t index);

}  // namespace cuvet
