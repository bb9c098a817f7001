#pragma once

#include "check/report.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

void write_explanation(TerminalWriter& writer, const Report& report, bool verbose);

}  // namespace cuvet
