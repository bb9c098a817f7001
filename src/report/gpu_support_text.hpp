#pragma once

#include "check/gpu_support.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

// Writes one row per generation.
void write_support_table(TerminalWriter& writer, const std::vector<GenerationSupport>& gpu_support);

// Writes `gpu_support` in at most two lines, as ranges of compute capability.
void write_support_ranges(TerminalWriter& writer,
                          const std::vector<GenerationSupport>& gpu_support);

}  // namespace cuvet
