#pragma once

#include "support/text.hpp"

namespace cuvet {

// Formats `host_names` as a sorted, deduplicated Slurm hostlist: "gpu[004,007,010-012],login1".
std::string format_hostlist(const Strings& host_names);

}  // namespace cuvet
