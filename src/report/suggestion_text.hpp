#pragma once

#include "report/terminal_writer.hpp"
#include "search/suggestion.hpp"

namespace cuvet {

void write_suggestion(TerminalWriter& writer, const Suggestion& suggestion);

}  // namespace cuvet
