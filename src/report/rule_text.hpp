#pragma once

#include "knowledge/rule_docs.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

void write_rule_list(TerminalWriter& writer);
void write_rule(TerminalWriter& writer, const RuleDoc& rule);

// These generate the pages in docs/rules/.
std::string format_rule_list_markdown();
std::string format_rule_markdown(const RuleDoc& rule);

}  // namespace cuvet
