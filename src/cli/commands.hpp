#pragma once

#include <stdexcept>
#include <string>

#include "api/checker.hpp"
#include "report/terminal_writer.hpp"
#include "support/errors.hpp"

namespace cuvet {

// Public interface: see docs/reference.md.
enum class ExitCode : uint8_t { ok = 0, fails = 1, usage = 2, unknown = 3 };

// The process environment that commands may access.
struct CliContext {
  HostAccess host;
  TerminalOptions terminal;
  TerminalOptions error_terminal;

  // Whether a progress line on standard error can be overwritten.
  [[nodiscard]] bool can_show_progress() const {
    return error_terminal.width > 0 && host.variables.get_value("TERM") != "dumb";
  }
};

struct OutputOptions {
  std::string format = "text";
  bool strict = false;  // exit with 1 on a warning too
  bool verbose = false;
};

struct CommandOutput {
  std::string text;
  ExitCode exit_code = ExitCode::ok;
};

struct FleetOptions {
  Strings partitions;
  std::string node_list;
  Strings slurm_options;
  std::string output_directory;
  std::string resume_directory;
  bool all_gpus = false;
  bool dry_run = false;
  double deadline = 600;
  size_t max_jobs = 32;
};

ExitCode get_exit_code(Verdict verdict, bool strict);

// Throws the error of `result` for `main` to print.
template <typename Value>
Value get_value_or_throw(Result<Value> result) {
  if (result) return std::move(*result);
  if (result.error().kind == Error::Kind::usage) throw UsageError(result.error().message);
  throw std::runtime_error(result.error().message);
}

// Each command calls `checker` and renders the result. It throws UsageError for an invalid request.

// If `pid` is not 0, that process and its children are the target.
CommandOutput run_check(const CliContext& cli, const Checker& checker, CheckOptions options,
                        OutputOptions output, int pid = 0);
// Writes to standard output if `output_file` is empty.
CommandOutput run_snapshot(const CliContext& cli, const Checker& checker,
                           const CheckOptions& options, const std::string& format,
                           const std::string& output_file);
// Reads standard input if `log_files` is empty.
CommandOutput run_explain(const CliContext& cli, const Checker& checker, Strings log_files,
                          ExplainOptions options, bool checks_host, const OutputOptions& output);
CommandOutput run_suggest(const CliContext& cli, const Checker& checker,
                          const SuggestOptions& options, const OutputOptions& output);
CommandOutput run_fleet(const CliContext& cli, const Checker& checker, CheckOptions options,
                        const FleetOptions& fleet_options, const OutputOptions& output);
CommandOutput run_diff(const CliContext& cli, const Checker& checker, const CompareOptions& options,
                       const OutputOptions& output);
CommandOutput run_inspect(const CliContext& cli, const Checker& checker,
                          const InspectOptions& options, const OutputOptions& output);
CommandOutput run_rule(const CliContext& cli, const std::string& rule_id,
                       const std::string& format);
// Exits with the exit status or signal of the command in `arguments`.
[[noreturn]] void run_command(const CliContext& cli, const Strings& arguments);

}  // namespace cuvet
