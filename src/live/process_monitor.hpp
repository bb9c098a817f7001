#pragma once

#include "support/child_process.hpp"
#include "targets/process_tree.hpp"

namespace cuvet {

// Samples a command's processes periodically, within a small fraction of the elapsed time.
class ProcessMonitor {
 public:
  ProcessMonitor(const FileTree& tree, int pid) : tree_(&tree), process_tree_(tree, pid) {}

  // `had_output` makes the next sample due sooner, since the process may be about to exit.
  void sample_if_due(bool had_output);
  [[nodiscard]] Seconds get_time_until_next_sample() const;

  [[nodiscard]] const ProcessTree& get_process_tree() const { return process_tree_; }
  // Whether any sample found the driver's PTX JIT compiler mapped in a process.
  [[nodiscard]] bool has_seen_ptx_compiler() const { return has_seen_ptx_compiler_; }
  // Whether a process with the PTX compiler mapped has been using the CPU for at least 3 s.
  [[nodiscard]] bool is_stalled() const;
  // Whether the driver's JIT cache index changed in the last two samples.
  [[nodiscard]] bool is_filling_cache() const { return cache_change_count_ >= 2; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Seconds get_elapsed_time() const { return Clock::now() - start_time_; }
  void sample_processes();

  const FileTree* tree_;
  ProcessTree process_tree_;
  Clock::time_point start_time_ = Clock::now();
  Seconds last_sample_time_{};
  Seconds sampling_time_{};
  Seconds busy_time_{};
  int64_t cpu_ticks_ = 0;
  bool has_seen_ptx_compiler_ = false;
  std::optional<std::string> cache_index_;
  int cache_change_count_ = 0;
};

}  // namespace cuvet
