#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <random>

#include "cli/commands.hpp"
#include "fleet/sweep.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "targets/image_pull.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

void print_status(const std::string& message) {
  write_all(STDERR_FILENO, "cuvet: " + escape_unprintable(message) + "\n");
}

// Overwrites one line on a terminal; otherwise prints a line at most every `k_line_interval`.
class ProgressLine {
 public:
  explicit ProgressLine(const CliContext& cli) : is_terminal_(cli.can_show_progress()) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_terminal_) write_all(STDERR_FILENO, "\r\033[K");
  }

  void show_progress(const SweepProgress& progress) {
    constexpr Seconds k_line_interval{5};
    const auto now = std::chrono::steady_clock::now();
    if (progress == last_progress_ ||
        (!is_terminal_ && now - last_update_time_ < k_line_interval)) {
      return;
    }
    last_progress_ = progress;
    last_update_time_ = now;
    const std::string text = format_string(
        "{} of {} done, {} running, {} queued", progress.finished_count,
        format_count(progress.node_count, "node"), progress.running_count, progress.queued_count);
    return is_terminal_ ? void(write_all(STDERR_FILENO, "\r\033[K" + text)) : print_status(text);
  }

 private:
  bool is_terminal_;
  SweepProgress last_progress_;
  std::chrono::steady_clock::time_point last_update_time_ = std::chrono::steady_clock::now();
};

void reject_reserved_options(const Strings& slurm_options) {
  for (const std::string& option : slurm_options) {
    if (matches_any_glob({"-p*", "--partition*", "-w*", "--nodelist*"}, option)) {
      throw UsageError(
          format_string("give '{}' before the --, since it selects the nodes", option));
    }
    if (matches_any_glob(
            {"-J*", "--job-name*", "-o*", "--output*", "-i*", "--input*", "-l", "--label", "--pty"},
            option)) {
      throw UsageError(
          format_string("cuvet sets the job's name, input and output; omit '{}'", option));
    }
  }
}

std::string get_node_skip_reason(const SlurmNode& node, const FleetOptions& fleet_options) {
  if (node.gpu_count == 0) return "Slurm lists no GPU for this node";
  if (node.is_powered_down() && fleet_options.node_list.empty()) {
    return "the node is powered down; name it with -w to start it";
  }
  return node.get_unavailable_reason();
}

std::string choose_output_directory(const CliContext& cli, const FleetOptions& fleet_options) {
  if (!fleet_options.resume_directory.empty()) {
    return resolve_argument_path(*cli.host.tree, fleet_options.resume_directory,
                                 cli.host.variables);
  }
  std::string directory_name = fleet_options.output_directory;
  const std::string timestamped_name =
      format_string("cuvet-fleet-{:%Y%m%d-%H%M%S}",
                    std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
  const auto get_path = [&] {
    return join_path(cli.host.variables.working_directory, directory_name);
  };
  for (int count = 1; fleet_options.output_directory.empty() &&
                      (directory_name.empty() || cli.host.tree->exists(get_path()));
       ++count) {
    directory_name =
        count == 1 ? timestamped_name : format_string("{}-{}", timestamped_name, count);
  }
  if (!cli.host.tree->list_names_or_empty(get_path()).empty()) {
    throw UsageError(format_string("'{}' is not empty; to continue the sweep in it, use --resume",
                                   directory_name));
  }
  return get_path();
}

std::string describe_dry_run(const SweepOptions& plan, const std::vector<SlurmNode>& nodes,
                             const ReasonsByNode& skipped_nodes) {
  std::string text;
  for (const SlurmNode& node : nodes) {
    text += escape_unprintable(shell_join(make_srun_arguments(plan.job, node))) +
            " cuvet snapshot --machine-only\n";
  }
  for (const auto& [node, reason] : skipped_nodes) {
    text += escape_unprintable(format_string("# {}: {}", node, reason)) + "\n";
  }
  return text + format_string("# {}, at most {} at a time, for {:g} s at most\n",
                              format_count(nodes.size(), "job"), plan.max_job_count,
                              plan.deadline.count());
}

void create_output_directory(const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    throw UsageError(format_string("cannot create '{}': {}; name another directory with -o",
                                   directory, to_lowercase(error.message())));
  }
}

}  // namespace

CommandOutput run_fleet(const CliContext& cli, const Checker& checker, CheckOptions options,
                        const FleetOptions& fleet_options, const OutputOptions& output) {
  reject_reserved_options(fleet_options.slurm_options);
  for (const std::string& argument : options.targets) {
    if (!is_image_reference(argument)) {
      (void)resolve_argument_path(*cli.host.tree, argument, cli.host.variables);
    }
  }
  const SlurmClient slurm(*cli.host.tree, cli.host.variables);
  // The job name is unique, so cancelling by name affects no other sweep.
  const SweepOptions plan{{format_string("cuvet-{:08x}", std::random_device()()),
                           fleet_options.all_gpus, fleet_options.slurm_options},
                          choose_output_directory(cli, fleet_options),
                          Seconds(fleet_options.deadline),
                          fleet_options.max_jobs};
  std::vector<SlurmNode> nodes =
      slurm.find_nodes(fleet_options.partitions, fleet_options.node_list);
  ReasonsByNode failure_reasons = read_missing_nodes(*cli.host.tree, plan.output_directory);
  std::erase_if(nodes, [&](const SlurmNode& node) {
    failure_reasons.erase(node.name);
    if (has_snapshot(*cli.host.tree, plan.output_directory, node.name)) return true;
    const std::string skip_reason = get_node_skip_reason(node, fleet_options);
    if (!skip_reason.empty()) failure_reasons[node.name] = skip_reason;
    return !skip_reason.empty();
  });
  if (fleet_options.dry_run) return {describe_dry_run(plan, nodes, failure_reasons)};

  // Also saved before the sweep, so that every node is recorded even if cuvet is killed.
  ReasonsByNode initial_reasons = failure_reasons;
  for (const SlurmNode& node : nodes) {
    initial_reasons[node.name] = "the sweep ended before the node responded";
  }
  create_output_directory(plan.output_directory);
  save_missing_nodes(plan.output_directory, initial_reasons);
  SweepResult result = [&] {
    ProgressLine line(cli);
    return run_sweep(slurm, plan, std::move(nodes),
                     [&](const SweepProgress& progress) { line.show_progress(progress); });
  }();
  failure_reasons.merge(result.missing_nodes);
  save_missing_nodes(plan.output_directory, failure_reasons);

  if (result.may_have_left_jobs) {
    print_status("Slurm did not confirm that the jobs are cancelled; run: scancel --name=" +
                 plan.job.job_name);
  }
  if (!result.rejection_reason.empty()) {
    throw UsageError("Slurm refused the jobs: " + result.rejection_reason);
  }
  const std::string display_path = shell_quote(
      is_inside(plan.output_directory, cli.host.variables.working_directory)
          ? std::filesystem::relative(plan.output_directory, cli.host.variables.working_directory)
                .string()
          : plan.output_directory);
  if (result.signal != 0) {
    print_status("stopped, with its jobs cancelled; to continue, add --resume " + display_path);
    (void)std::signal(result.signal, SIG_DFL);
    (void)std::raise(result.signal);
  }
  if (output.format == "text") {
    print_status(format_string(
        "to check other software without new jobs: cuvet check TARGET --machine {}", display_path));
  }
  options.machine.snapshots = {plan.output_directory};
  return run_check(cli, checker, std::move(options), output);
}

}  // namespace cuvet
