#pragma once

#include "fleet/sinfo.hpp"

// The job that takes one node's snapshot.
namespace cuvet {

struct NodeJobOptions {
  std::string job_name;
  bool requests_all_gpus = false;
  Strings slurm_options;  // the user's options, which come last to take precedence
};

// Returns "srun" and its options, without the job's command.
Strings make_srun_arguments(const NodeJobOptions& options, const SlurmNode& node);
// The command runs this executable if the node can access it, and otherwise requests a copy on
// standard input.
Strings make_node_command();

// `output` is the job's standard output so far.
bool has_job_started(std::string_view output);
bool has_requested_executable(std::string_view output);

// Returns the snapshot in the job's `output` as JSON. Throws ReadError with the reason if there is
// none.
std::string extract_snapshot_json(std::string_view output, std::string_view error_output,
                                  const std::string& node_name);

}  // namespace cuvet
