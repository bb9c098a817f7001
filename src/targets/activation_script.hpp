#pragma once

#include "facts/target.hpp"

namespace cuvet {

// Returns the variable assignments that start a line outside functions in the shell script `text`.
// Conditions are not evaluated: activation scripts mostly use them to save a variable's previous
// value. Throws ReadError for a syntax error.
std::vector<VariableAssignment> read_assignments(std::string_view text,
                                                 const std::string& script_path);

}  // namespace cuvet
