#pragma once

#include "facts/environment_variables.hpp"
#include "files/file_tree.hpp"
#include "fleet/sinfo.hpp"
#include "fleet/snapshot_directory.hpp"
#include "support/subprocess.hpp"

namespace cuvet {

// Runs the Slurm commands on the user's PATH. A failed command throws UsageError with Slurm's
// message.
class SlurmClient {
 public:
  SlurmClient(const FileTree& tree, const EnvironmentVariables& shell_variables);

  // Returns the nodes in `node_list` or, if it is empty, all nodes with GPUs. A non-empty
  // `partitions` filters both the nodes and each node's partitions.
  [[nodiscard]] std::vector<SlurmNode> find_nodes(const Strings& partitions,
                                                  const std::string& node_list) const;
  [[nodiscard]] std::unique_ptr<Subprocess> start_command(Strings arguments) const;
  // Returns Slurm's reason for each node with a pending job named `job_name`, or nullopt if squeue
  // fails or times out.
  [[nodiscard]] std::optional<ReasonsByNode> query_pending_reasons(
      const std::string& job_name) const;
  // Returns false if scancel fails or times out.
  [[nodiscard]] bool cancel_jobs(const std::string& job_name) const;

 private:
  [[nodiscard]] std::string run_command(const Strings& arguments) const;

  std::map<std::string, std::string> command_paths_;
  Strings environment_;
};

// Summarizes the standard error of a Slurm command in one line.
std::string summarize_slurm_errors(std::string_view error_output);

}  // namespace cuvet
