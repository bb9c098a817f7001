#pragma once

#include "cli/commands.hpp"

namespace cuvet {

// Parses `arguments`, which exclude the program name, and runs the selected command.
CommandOutput run_command_line(const CliContext& cli, Strings arguments);

}  // namespace cuvet
