#include <fcntl.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "cli/commands.hpp"
#include "logs/log_file.hpp"
#include "report/explanation_text.hpp"
#include "report/json.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

void read_log_argument(const CliContext& cli, const std::string& argument, bool has_multiple_logs,
                       LogFacts& log, std::vector<Unchecked>& unchecked) {
  const bool is_stdin = argument == "-";
  if (is_stdin && isatty(STDIN_FILENO) != 0) {
    write_all(STDERR_FILENO, "Paste the log or report, then press Ctrl-D.\n");
  }
  if (!is_stdin &&
      cli.host.tree->has_type(FileType::directory,
                              join_path(cli.host.variables.working_directory, argument))) {
    throw UsageError(format_string("'{}' is a directory; name the logs in it", argument));
  }
  const int descriptor =
      is_stdin ? dup(STDIN_FILENO) : open(argument.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw UsageError(format_string("cannot open '{}': {}", argument,
                                   to_lowercase(std::generic_category().message(errno))));
  }
  try {
    read_log(descriptor, has_multiple_logs ? argument : "", log);
  } catch (const ReadError& error) {
    unchecked.push_back({is_stdin ? "standard input" : argument, error.what()});
  }
  close(descriptor);
}

}  // namespace

CommandOutput run_explain(const CliContext& cli, const Checker& checker, Strings log_files,
                          ExplainOptions options, bool checks_host, const OutputOptions& output) {
  Report check_report;
  if (checks_host) {
    check_report = get_value_or_throw(checker.check({.machine = options.machine,
                                                     .python = options.python,
                                                     .constraints = options.constraints,
                                                     .reads_shadowed_files = output.verbose}));
    options.check_report = &check_report;
  }
  if (log_files.empty()) log_files = {"-"};
  LogFacts log;
  for (const std::string& file : log_files) {
    read_log_argument(cli, file, log_files.size() > 1, log, options.unchecked);
  }

  const Report report = get_value_or_throw(checker.explain(log, options));
  const ExitCode exit_code = get_exit_code(report.verdict, output.strict);
  if (output.format == "json") return {format_explanation_json(report), exit_code};
  TerminalWriter writer(cli.terminal);
  write_explanation(writer, report, output.verbose);
  return {writer.get_text(), exit_code};
}

}  // namespace cuvet
