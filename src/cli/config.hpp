#pragma once

#include "cli/commands.hpp"

namespace cuvet {

// Adds settings to `options` and `output` from --config, or else from cuvet.toml or pyproject.toml
// in the working directory. The command line takes precedence. Throws UsageError.
void apply_config(const HostAccess& host, CheckOptions& options, OutputOptions& output);

}  // namespace cuvet
