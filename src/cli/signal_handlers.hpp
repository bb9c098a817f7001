#pragma once

namespace cuvet {

// Handles SIGBUS and SIGXFSZ, which file operations can raise. The programs that cuvet executes
// still inherit the dispositions that cuvet started with.
void install_signal_handlers();

}  // namespace cuvet
