#pragma once

#include <functional>

#include "fleet/node_job.hpp"
#include "fleet/slurm.hpp"

namespace cuvet {

struct SweepOptions {
  NodeJobOptions job;
  std::string output_directory;
  Seconds deadline{};
  size_t max_job_count = 0;
};

struct SweepProgress {
  size_t node_count = 0;
  size_t finished_count = 0;
  size_t running_count = 0;
  size_t queued_count = 0;
  bool operator==(const SweepProgress&) const = default;
};

struct SweepResult {
  ReasonsByNode missing_nodes;
  int signal = 0;                // the signal that interrupted the sweep, or 0
  std::string rejection_reason;  // set only if no job started
  bool may_have_left_jobs = false;
};

// Saves each node's snapshot in `options.output_directory` as it arrives. Cancels the remaining
// jobs on return, interruption or exception.
SweepResult run_sweep(const SlurmClient& slurm, const SweepOptions& options,
                      std::vector<SlurmNode> nodes,
                      const std::function<void(const SweepProgress&)>& report_progress);

}  // namespace cuvet
