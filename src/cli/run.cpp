#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "cli/commands.hpp"
#include "live/process_monitor.hpp"
#include "live/wrapped_command.hpp"
#include "logs/log_reader.hpp"
#include "report/check_text.hpp"
#include "report/explanation_text.hpp"
#include "report/loaded_libraries_text.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

TerminalWriter make_headline_writer(const CliContext& cli, const std::string& headline) {
  TerminalWriter writer(cli.error_terminal);
  writer.write_verbatim({});
  writer.write_paragraph({{"cuvet: ", TextStyle::accent}}, {{headline, TextStyle::bold}});
  return writer;
}

// Returns the findings of `rule_ids`. Does not call the driver, which the command is using.
std::vector<Finding> check_running_processes(const CliContext& cli, const ProcessMonitor& monitor,
                                             const std::vector<RuleId>& rule_ids) {
  const Checker checker = get_value_or_throw(Checker::create(cli.host));
  std::vector<Finding> findings =
      get_value_or_throw(checker.check({.processes = &monitor.get_process_tree(),
                                        .host = {.calls_driver = false}}))
          .findings;
  std::erase_if(findings,
                [&](const Finding& finding) { return !contains(rule_ids, finding.rule_id); });
  return findings;
}

void print_findings(const CliContext& cli, const std::string& headline,
                    const std::vector<Finding>& findings) {
  TerminalWriter writer = make_headline_writer(cli, headline);
  for (const Finding& finding : findings) write_finding(writer, finding, false);
  write_all(STDERR_FILENO, writer.get_text());
}

// Reports and swallows exceptions: an error in cuvet must not affect the command or its exit
// status.
template <typename Function>
void run_and_report_errors(const Function& function) {
  try {
    function();
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, "cuvet: diagnosis failed: " +
                                 escape_unprintable(redact_secrets(error.what())) + "\n");
  }
}

// Reports a stall caused by PTX JIT compilation, once. A program that compiled briefly and now runs
// looks the same externally, so this also requires a JIT finding or a growing JIT cache.
class StallReporter {
 public:
  void report_if_stalled(const CliContext& cli, const ProcessMonitor& monitor) {
    if (has_reported_ || !monitor.is_stalled()) return;
    const size_t mapped_count = monitor.get_process_tree().count_mapped_files();
    std::vector<Finding> findings;
    if (std::exchange(mapped_count_, mapped_count) != mapped_count &&
        ++attempt_count_ <= k_max_attempts) {
      findings = check_running_processes(cli, monitor,
                                         {RuleId::ptx_jit_only, RuleId::library_predates_gpu});
    }
    has_reported_ = !findings.empty() || monitor.is_filling_cache();
    if (has_reported_) {
      print_findings(cli, "the driver is compiling PTX for the GPU; the program has not hung",
                     findings);
    }
  }

  [[nodiscard]] bool has_reported() const { return has_reported_; }

 private:
  static constexpr int k_max_attempts = 3;

  bool has_reported_ = false;
  size_t mapped_count_ = 0;
  int attempt_count_ = 0;
};

bool is_external_termination(int status) {
  return WIFSIGNALED(status) &&
         contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGKILL, SIGQUIT}, WTERMSIG(status));
}

void explain_failure(const CliContext& cli, const ProcessMonitor& monitor, const LogFacts& log) {
  const ProcessTree& processes = monitor.get_process_tree();
  if (log.symptom_matches.empty() && !log.unrecognized_cuda_failure && !processes.uses_cuda()) {
    return;
  }
  const Checker checker = get_value_or_throw(Checker::create(cli.host));
  const Report report = get_value_or_throw(checker.check({.processes = &processes}));
  TerminalWriter writer = make_headline_writer(cli, "the command failed");
  for (const Software& software : report.get_software()) {
    write_loaded_libraries(writer, software, false);
  }
  ExplainOptions options{.check_report = &report};
  // The command may have written its errors to standard output.
  if (!log.non_gpu_failure && !log.unattributed_failure && log.symptom_matches.empty() &&
      !log.unrecognized_cuda_failure && report.verdict != Verdict::fails) {
    options.unchecked.push_back(
        {"why it failed", "standard error shows no cause; `cuvet explain` reads any other output"});
  }
  write_explanation(writer, get_value_or_throw(checker.explain(log, options)), false);
  write_all(STDERR_FILENO, writer.get_text());
}

int supervise_command(const CliContext& cli, const Strings& arguments,
                      std::optional<ProcessMonitor>& monitor, LogReader& reader,
                      StallReporter& stall_reporter) {
  WrappedCommand command(arguments);
  monitor.emplace(*cli.host.tree, command.get_pid());
  while (true) {
    bool had_output = false;
    const auto status =
        command.relay_events(monitor->get_time_until_next_sample(), [&](std::string_view bytes) {
          had_output = true;
          run_and_report_errors([&] { reader.feed_bytes(bytes); });
        });
    if (status) return *status;
    run_and_report_errors([&] {
      monitor->sample_if_due(had_output);
      stall_reporter.report_if_stalled(cli, *monitor);
    });
  }
}

}  // namespace

void run_command(const CliContext& cli, const Strings& arguments) {
  LogFacts log;
  LogReader reader(log, "");
  std::optional<ProcessMonitor> monitor;
  StallReporter stall_reporter;
  const int status = supervise_command(cli, arguments, monitor, reader, stall_reporter);
  run_and_report_errors([&] {
    if (status != 0 && !is_external_termination(status)) {
      reader.finish();
      explain_failure(cli, *monitor, log);
    } else if (status == 0 && monitor->has_seen_ptx_compiler() && !stall_reporter.has_reported()) {
      const auto findings = check_running_processes(cli, *monitor, {RuleId::library_predates_gpu});
      if (!findings.empty()) {
        print_findings(cli, "the command succeeded, but its numerical results may be wrong",
                       findings);
      }
    }
  });
  exit_with_wait_status(status);
}

}  // namespace cuvet
