#pragma once

#include "recipes/arguments.hpp"

// The options of `pip install` and `uv pip install`.
namespace cuvet {

// Parses a command line, or a line of a requirements file. Expands abbreviated long options.
ParsedArguments parse_pip_arguments(ShellWords tokens);

// Returns the options equivalent to the `variables` whose names start with `prefix` (PIP_ or UV_).
// Each value gets `range`.
ParsedArguments parse_pip_variables(const EnvironmentVariables& variables,
                                    const std::string& prefix, const SourceRange& range);

// Whether pip.cpp models this use of the option, or it cannot change which build is installed.
bool is_known_pip_option(const std::string& name, const ShellWord& value);

// Whether the option `name` can add packages, and so matters even if the command lists no GPU
// package.
bool selects_packages(const std::string& name);

}  // namespace cuvet
