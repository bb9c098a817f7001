#include "live/process_monitor.hpp"

#include <unistd.h>

#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr Seconds k_min_sample_interval{0.02};
constexpr Seconds k_max_sample_interval{2};
constexpr Seconds k_stall_threshold{3};
constexpr double k_max_overhead_fraction = 0.002;
constexpr Seconds k_initial_time_budget{0.05};

std::string get_jit_cache_index_path(const EnvironmentVariables& variables) {
  const std::string cache_directory = variables.get_value("CUDA_CACHE_PATH");
  return join_path(cache_directory.empty()
                       ? join_path(variables.get_value("HOME"), ".nv/ComputeCache")
                       : cache_directory,
                   "index");
}

}  // namespace

Seconds ProcessMonitor::get_time_until_next_sample() const {
  const Seconds due_time =
      last_sample_time_ +
      std::clamp<Seconds>(last_sample_time_ / 2, k_min_sample_interval, k_max_sample_interval);
  return std::max<Seconds>(due_time,
                           (sampling_time_ - k_initial_time_budget) / k_max_overhead_fraction) -
         get_elapsed_time();
}

void ProcessMonitor::sample_if_due(bool had_output) {
  const Seconds now = get_elapsed_time();
  const bool is_within_budget =
      sampling_time_ < k_initial_time_budget + now * k_max_overhead_fraction / 2;
  const bool is_sample_recent =
      sampling_time_ > Seconds() && now - last_sample_time_ < k_min_sample_interval;
  if (get_time_until_next_sample() > Seconds() &&
      (!had_output || !is_within_budget || is_sample_recent)) {
    return;
  }
  sample_processes();
  last_sample_time_ = now;
  sampling_time_ += get_elapsed_time() - now;
}

void ProcessMonitor::sample_processes() {
  const ProcessInfo* compiling_process = nullptr;
  int64_t cpu_ticks = 0;
  for (const int pid : process_tree_.refresh()) {
    const ProcessInfo* process = find_map_value(process_tree_.get_processes(), pid);
    if (process == nullptr || !process->has_ptx_compiler) continue;
    compiling_process = process;
    cpu_ticks += process->cpu_ticks;
  }
  const Seconds interval = get_elapsed_time() - last_sample_time_;
  const Seconds cpu_time(static_cast<double>(cpu_ticks - cpu_ticks_) /
                         static_cast<double>(sysconf(_SC_CLK_TCK)));
  // A very short interval may contain no clock ticks.
  const bool is_busy = compiling_process != nullptr && cpu_ticks_ != 0 &&
                       (cpu_time > interval / 4 || interval < 5 * k_min_sample_interval);
  busy_time_ = is_busy ? busy_time_ + interval : Seconds();
  cpu_ticks_ = cpu_ticks;
  if (compiling_process == nullptr) return;
  has_seen_ptx_compiler_ = true;
  std::string cache_index =
      tree_->read_text_or_empty(get_jit_cache_index_path(compiling_process->variables));
  cache_change_count_ = cache_index_ && *cache_index_ != cache_index ? cache_change_count_ + 1 : 0;
  cache_index_ = std::move(cache_index);
}

bool ProcessMonitor::is_stalled() const {
  return busy_time_ >= k_stall_threshold;
}

}  // namespace cuvet
