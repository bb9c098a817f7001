#pragma once

#include "compare/node_groups.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

// Writes how the failing nodes differ, the node groups by verdict, and the --exclude option.
void write_fleet(TerminalWriter& writer, const FleetSummary& summary);

// Returns text such as "2 x A100, driver 535.104.05".
std::string format_hardware(const NodeGroup& group);

}  // namespace cuvet
