#pragma once

#include "compare/compare.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

void write_comparison(TerminalWriter& writer, const Comparison& comparison, bool verbose);

}  // namespace cuvet
