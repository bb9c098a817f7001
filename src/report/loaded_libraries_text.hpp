#pragma once

#include "report/terminal_writer.hpp"
#include "resolve/software.hpp"

namespace cuvet {

// If `verbose`, writes each root's libraries and compilers, why each was selected, and the copies
// it shadows. Otherwise writes only the NVIDIA libraries that a running target has mapped.
void write_loaded_libraries(TerminalWriter& writer, const Software& software, bool verbose);

// Replaces lib/python3.11/site-packages with "..." in each relative path in `text`.
std::string abbreviate_site_packages(const std::string& text);

}  // namespace cuvet
