#pragma once

#include "check/report_builder.hpp"
#include "report/terminal_writer.hpp"

// Runs the stages after parsing, so that fuzzed facts also reach the rules and renderers. A
// violated invariant throws std::logic_error.
namespace cuvet::fuzz {

void require_invariant(bool condition, const char* invariant);
// Requires valid UTF-8 with no control characters except newline.
void require_printable(const TerminalWriter& writer);
void require_ascii(std::string_view json);

// Selects, deterministically from `input`, one of a few machines that together trigger most rules.
Machine select_machine(std::string_view input);
// Evaluates `request` and renders the report in every format.
void evaluate_and_render(std::vector<Target> targets, CheckRequest request);

const CatalogueView& get_builtin_catalogue();

}  // namespace cuvet::fuzz
