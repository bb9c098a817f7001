#include "fleet/slurm.hpp"

#include <unistd.h>

#include <set>

#include "support/format.hpp"
#include "support/hostlist.hpp"
#include "targets/target.hpp"

namespace cuvet {
namespace {

constexpr Seconds k_slurm_command_timeout{60};
constexpr Seconds k_slurm_cleanup_timeout{20};

// Most Slurm variables act as options, and those of an enclosing job would make srun a step of that
// job.
bool is_forwarded_variable(const std::string& name) {
  static const Strings k_forwarded_names{"SLURM_CONF",    "SLURM_CONF_SERVER", "SLURM_JWT",
                                         "SLURM_ACCOUNT", "SLURM_QOS",         "SLURM_RESERVATION",
                                         "SLURM_WCKEY",   "SLURM_CLUSTERS"};
  static const Strings k_dropped_patterns{
      "SLURM_*", "SLURMD_*", "SRUN_*", "SINFO_*", "SQUEUE_*", "SCANCEL_*", "CUDA_VISIBLE_DEVICES"};
  return contains(k_forwarded_names, name) || !matches_any_glob(k_dropped_patterns, name);
}

void require_partitions(const std::vector<SlurmNode>& nodes, const Strings& requested_partitions) {
  Strings known_partitions;
  for (const SlurmNode& node : nodes) {
    for (const std::string& partition : node.partitions) append_unique(known_partitions, partition);
    for (const std::string& partition : node.closed_partitions) {
      append_unique(known_partitions, partition);
    }
  }
  for (const std::string& partition : requested_partitions) {
    if (contains(known_partitions, partition)) continue;
    throw UsageError(
        format_string("Slurm shows no partition '{}'; it has {}", partition,
                      known_partitions.empty() ? "none" : format_list(known_partitions, 12)));
  }
}

std::string make_user_option() {
  return format_string("--user={}", getuid());
}

}  // namespace

SlurmClient::SlurmClient(const FileTree& tree, const EnvironmentVariables& shell_variables) {
  for (const char* name : {"sinfo", "srun", "scancel", "squeue", "scontrol"}) {
    command_paths_[name] = find_on_path(tree, name, shell_variables);
    if (!command_paths_[name].empty()) continue;
    throw UsageError(format_string(
        "Slurm's {} is not on PATH; run this on a login node, or collect snapshots another way for "
        "`cuvet check --machine DIRECTORY`",
        name));
  }
  for (const auto& [name, value] : shell_variables.values) {
    if (is_forwarded_variable(name)) environment_.push_back(format_string("{}={}", name, value));
  }
}

std::unique_ptr<Subprocess> SlurmClient::start_command(Strings arguments) const {
  arguments.front() = command_paths_.at(arguments.front());
  return std::make_unique<Subprocess>(std::move(arguments), environment_);
}

std::string SlurmClient::run_command(const Strings& arguments) const {
  const auto process = start_command(arguments);
  if (!process->wait(k_slurm_command_timeout)) {
    throw UsageError(format_string("{} timed out after {:g} s", arguments.front(),
                                   k_slurm_command_timeout.count()));
  }
  if (process->has_succeeded()) return process->get_stdout();
  throw UsageError(format_string("{} failed: {}", arguments.front(),
                                 summarize_slurm_errors(process->get_stderr())));
}

std::vector<SlurmNode> SlurmClient::find_nodes(const Strings& partitions,
                                               const std::string& node_list) const {
  Strings arguments{"sinfo", "--noheader", "--Node", format_string("--format={}", k_sinfo_format)};
  // A hidden partition counts only if it is named.
  if (!partitions.empty()) arguments.emplace_back("--all");
  std::vector<SlurmNode> nodes = parse_sinfo(run_command(arguments));
  require_partitions(nodes, partitions);

  const std::string hostnames =
      node_list.empty() ? "" : run_command({"scontrol", "show", "hostnames", node_list});
  const auto names = split_tokens(hostnames, "\n");
  if (names.empty() && !node_list.empty()) {
    throw UsageError(format_string("'{}' is not a list of nodes", node_list));
  }
  std::set<std::string, std::less<>> unmatched_names(names.begin(), names.end());
  std::erase_if(nodes, [&](const SlurmNode& node) {
    const auto contains_node = [&](const std::string& partition) {
      return node.is_in_partition(partition);
    };
    if (!partitions.empty() && std::ranges::none_of(partitions, contains_node)) return true;
    return node_list.empty() ? node.gpu_count == 0 : unmatched_names.erase(node.name) == 0;
  });
  const std::string partition_suffix =
      partitions.empty() ? "" : " in " + format_list(partitions, 6, "or");
  if (!unmatched_names.empty()) {
    throw UsageError(format_string(
        "Slurm shows no node {}{}",
        format_hostlist({unmatched_names.begin(), unmatched_names.end()}), partition_suffix));
  }
  if (nodes.empty()) throw UsageError("Slurm shows no node with a GPU" + partition_suffix);
  for (SlurmNode& node : nodes) {
    std::erase_if(node.partitions, [&](const std::string& partition) {
      return !partitions.empty() && !contains(partitions, partition);
    });
  }
  return nodes;
}

std::optional<ReasonsByNode> SlurmClient::query_pending_reasons(const std::string& job_name) const {
  const auto squeue = start_command({"squeue", "--noheader", make_user_option(),
                                     "--name=" + job_name, "--states=PENDING", "--format=%n|%r"});
  if (!squeue->wait(k_slurm_cleanup_timeout) || !squeue->has_succeeded()) return std::nullopt;
  ReasonsByNode reasons;
  for (const std::string_view line : split_tokens(squeue->get_stdout(), "\n")) {
    // The text after a comma lists other nodes.
    const auto fields = split(line, "|,");
    if (fields.size() > 1) reasons[std::string(fields[0])] = fields[1];
  }
  return reasons;
}

bool SlurmClient::cancel_jobs(const std::string& job_name) const {
  const auto scancel = start_command({"scancel", make_user_option(), "--name=" + job_name});
  return scancel->wait(k_slurm_cleanup_timeout) && scancel->has_succeeded();
}

std::string summarize_slurm_errors(std::string_view error_output) {
  constexpr size_t k_max_line_count = 2;
  constexpr size_t k_max_line_size = 200;
  Strings lines;
  for (std::string_view line : split_tokens(error_output, "\r\n")) {
    for (const std::string_view prefix : {"srun: ", "error: ", "Unable to allocate resources: "}) {
      if (line.starts_with(prefix)) line.remove_prefix(prefix.size());
    }
    const bool is_informational = line.starts_with("job ") || line.starts_with("Try ") ||
                                  line.contains("Exited with exit code");
    if (!is_informational && lines.size() < k_max_line_count) {
      append_unique(lines, std::string(line.substr(0, k_max_line_size)));
    }
  }
  return lines.empty() ? "no reason was given" : join(lines, "; ");
}

}  // namespace cuvet
