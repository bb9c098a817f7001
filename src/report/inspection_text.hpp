#pragma once

#include "inspect/inspection.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

void write_inspection(TerminalWriter& writer, const Inspection& inspection);

}  // namespace cuvet
