#pragma once

#include "check/report_builder.hpp"
#include "report/terminal_writer.hpp"

namespace cuvet {

void write_report(TerminalWriter& writer, const Report& report, bool verbose);
// `machine_names`, if not empty, are listed after the summary.
void write_finding(TerminalWriter& writer, const Finding& finding, bool verbose,
                   const Strings& machine_names = {});
// Returns a suffix such as " (needs root; checked)"; empty if `fix` has no commands.
std::string format_fix_status(const Fix& fix);
TextSpan make_verdict_span(Verdict verdict);
void write_unchecked(TerminalWriter& writer, const std::vector<Unchecked>& unchecked, bool verbose);

}  // namespace cuvet
