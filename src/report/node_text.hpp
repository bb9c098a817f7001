#pragma once

#include "facts/node.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

// Writes the --live tests that passed and, if `verbose`, the properties of `node`.
void write_node(TerminalWriter& writer, const Node& node, bool verbose);

}  // namespace cuvet
