#include "cli/commands.hpp"

#include "cli/config.hpp"
#include "report/check_text.hpp"
#include "report/comparison_text.hpp"
#include "report/html.hpp"
#include "report/inspection_text.hpp"
#include "report/json.hpp"
#include "report/markdown.hpp"
#include "report/rule_text.hpp"
#include "report/suggestion_text.hpp"

namespace cuvet {

ExitCode get_exit_code(Verdict verdict, bool strict) {
  if (verdict == Verdict::unknown) return ExitCode::unknown;
  return verdict == Verdict::fails || (strict && verdict == Verdict::degraded) ? ExitCode::fails
                                                                               : ExitCode::ok;
}

CommandOutput run_check(const CliContext& cli, const Checker& checker, CheckOptions options,
                        OutputOptions output, int pid) {
  apply_config(cli.host, options, output);
  options.reads_shadowed_files = output.verbose;
  std::optional<ProcessTree> processes;
  if (pid != 0) {
    require_visible_process(*cli.host.tree, pid);
    processes.emplace(*cli.host.tree, pid).refresh();
    options.processes = &*processes;
  }

  const Report report = get_value_or_throw(checker.check(options));
  const ExitCode exit_code = get_exit_code(report.verdict, output.strict);
  if (output.format == "json") return {to_json(report, output.verbose), exit_code};
  if (output.format == "html") return {to_html(report), exit_code};
  if (output.format == "markdown") return {to_markdown(report), exit_code};
  TerminalWriter writer(cli.terminal);
  write_report(writer, report, output.verbose);
  return {writer.get_text(), exit_code};
}

CommandOutput run_suggest(const CliContext& cli, const Checker& checker,
                          const SuggestOptions& options, const OutputOptions& output) {
  const Suggestion suggestion = get_value_or_throw(checker.suggest(options));
  const ExitCode exit_code = get_exit_code(suggestion.verdict, false);
  if (output.format == "json") return {to_json(suggestion), exit_code};
  TerminalWriter writer(cli.terminal);
  write_suggestion(writer, suggestion);
  return {writer.get_text(), exit_code};
}

CommandOutput run_diff(const CliContext& cli, const Checker& checker, const CompareOptions& options,
                       const OutputOptions& output) {
  const Comparison comparison = get_value_or_throw(checker.compare(options));
  const ExitCode exit_code = get_exit_code(comparison.after, false);
  if (output.format == "json") return {to_json(comparison), exit_code};
  TerminalWriter writer(cli.terminal);
  write_comparison(writer, comparison, output.verbose);
  return {writer.get_text(), exit_code};
}

CommandOutput run_inspect(const CliContext& cli, const Checker& checker,
                          const InspectOptions& options, const OutputOptions& output) {
  const Inspection inspection = get_value_or_throw(checker.inspect(options));
  const ExitCode exit_code = inspection.unchecked.empty() ? ExitCode::ok : ExitCode::unknown;
  if (output.format == "json") return {to_json(inspection), exit_code};
  TerminalWriter writer(cli.terminal);
  write_inspection(writer, inspection);
  return {writer.get_text(), exit_code};
}

CommandOutput run_rule(const CliContext& cli, const std::string& rule_id,
                       const std::string& format) {
  TerminalWriter writer(cli.terminal);
  if (rule_id.empty()) {
    if (format == "json") return {to_json(get_rule_docs())};
    if (format == "markdown") return {format_rule_list_markdown()};
    write_rule_list(writer);
    return {writer.get_text()};
  }
  const RuleDoc& rule = get_rule_doc(parse_rule_id(to_lowercase(rule_id)));
  if (format == "json") return {to_json(std::vector{rule})};
  if (format == "markdown") return {format_rule_markdown(rule)};
  write_rule(writer, rule);
  return {writer.get_text()};
}

}  // namespace cuvet
