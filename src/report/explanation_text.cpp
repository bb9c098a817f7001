#include "report/explanation_text.hpp"

#include "report/check_text.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_conclusion(const Report& report) {
  const auto& findings = report.findings;
  if (report.verdict == Verdict::unknown) {
    return "run `cuvet` on the failing machine to check it and its files";
  }
  if (report.verdict == Verdict::ok) {
    return report.other_failure ? "this failure is not caused by the GPU stack"
                                : "no evidence of a fault in the GPU stack";
  }
  const std::string documentation_hint = format_string(
      "`cuvet rule {}` gives background and sources", to_string(findings.front().rule_id));
  return findings.front().basis == Basis::suspected
             ? "the log is inconclusive, so the most likely cause is first; " + documentation_hint
             : documentation_hint;
}

}  // namespace

void write_explanation(TerminalWriter& writer, const Report& report, bool verbose) {
  const bool has_only_notes = report.verdict == Verdict::ok;
  for (Finding finding : report.findings) {
    if (finding.rule_id == RuleId::harmless_message) {
      finding.summary += format_string(" ({})", to_string(finding.evidence.front().location));
    }
    write_finding(writer, finding, verbose || (has_only_notes && !report.other_failure));
  }
  write_unchecked(writer, report.unchecked, verbose);
  if (report.other_failure) {
    const Evidence failure = report.other_failure->to_evidence();
    writer.write_blank_line();
    writer.write_paragraph({"what failed:"});
    writer.write_table(4, {{to_string(failure.location), failure.text}});
  }
  writer.write_blank_line();
  writer.write_table(0, {{make_verdict_span(report.verdict), format_conclusion(report)}});
}

}  // namespace cuvet
