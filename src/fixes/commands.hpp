#pragma once

#include "diagnostics/fix.hpp"

// Formats actions as lines that a user can paste.
namespace cuvet {

Strings format_commands(const ActionList& actions, CommandSyntax syntax = CommandSyntax::shell);
Strings format_commands(const Fix& fix);

}  // namespace cuvet
