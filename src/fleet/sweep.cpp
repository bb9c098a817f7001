// Runs one srun per node. srun blocks until its job ends, so Slurm is never polled, and the job is
// never requeued.

#include "fleet/sweep.hpp"

#include <deque>
#include <fstream>
#include <list>
#include <sstream>

#include "files/save.hpp"
#include "support/format.hpp"
#include "support/signal_blocker.hpp"

namespace cuvet {
namespace {

using Clock = std::chrono::steady_clock;

// While other nodes are untried, a job that is queued for longer than this is cancelled and retried
// later.
constexpr Seconds k_busy_node_queue_timeout{10};
constexpr Seconds k_idle_node_queue_timeout{60};
constexpr std::chrono::seconds k_submit_retry_delay{15};
constexpr Seconds k_termination_grace_period{3};

struct NodeAttempt {
  SlurmNode node;
  bool is_retry = false;
};

struct SweepJob {
  NodeAttempt attempt;
  std::unique_ptr<Subprocess> srun;
  Clock::time_point start_time = Clock::now();
  bool has_sent_executable = false;
  bool is_deferred = false;

  [[nodiscard]] bool is_running() const { return has_job_started(srun->get_stdout()); }
};

bool is_at_submit_limit(std::string_view error_output) {
  return error_output.contains("SubmitJob");
}

// Whether Slurm rejected the request itself, as it would for every node of the partition.
bool is_request_rejected(std::string_view error_output) {
  if (error_output.contains("Unable to allocate resources")) {
    return !error_output.contains("node configuration") &&
           !error_output.contains("completing or completed") &&
           !error_output.contains("nodes are busy") &&
           !error_output.contains("contact slurm controller");
  }
  return error_output.contains("unrecognized option") || error_output.contains("invalid option");
}

class SweepScheduler {
 public:
  SweepScheduler(const SlurmClient& slurm, const SweepOptions& options,
                 std::vector<SlurmNode> nodes)
      : slurm_(&slurm),
        options_(&options),
        node_count_(nodes.size()),
        max_job_count_(options.max_job_count) {
    std::ranges::stable_sort(nodes, {}, [](const SlurmNode& node) {
      return node.is_idle() ? 0 : node.state.starts_with("mix") ? 1 : 2;
    });
    for (SlurmNode& node : nodes) pending_attempts_.push_back({std::move(node)});
  }

  SweepResult run(const std::function<void(const SweepProgress&)>& report_progress) && {
    const auto deadline = Clock::now() + options_->deadline;
    try {
      while (!(pending_attempts_.empty() && jobs_.empty()) && Clock::now() < deadline &&
             result_.signal == 0) {
        submit_jobs();
        report_progress(get_progress());
        wait_for_events();
        poll_jobs();
        defer_queued_jobs();
      }
    } catch (const std::exception&) {
      cancel_jobs();
      throw;
    }
    record_unfinished_nodes();
    cancel_jobs();
    if (has_any_job_started_) result_.rejection_reason.clear();
    return std::move(result_);
  }

 private:
  [[nodiscard]] SweepProgress get_progress() const {
    const size_t running_count = std::ranges::count_if(jobs_, &SweepJob::is_running);
    return {node_count_, node_count_ - pending_attempts_.size() - jobs_.size(), running_count,
            jobs_.size() - running_count};
  }

  void submit_jobs() {
    while (!pending_attempts_.empty() && jobs_.size() < max_job_count_ &&
           Clock::now() >= next_submission_time_) {
      NodeAttempt attempt = std::move(pending_attempts_.front());
      pending_attempts_.pop_front();
      Strings& partitions = attempt.node.partitions;
      const std::string first_partition = partitions.front();
      std::erase_if(partitions,
                    [&](const std::string& name) { return rejection_reasons_.contains(name); });
      if (partitions.empty()) {
        result_.rejection_reason = rejection_reasons_[first_partition];
        result_.missing_nodes[attempt.node.name] =
            "Slurm rejected the job: " + result_.rejection_reason;
        continue;
      }
      Strings arguments = make_srun_arguments(options_->job, attempt.node);
      arguments.append_range(command_);
      try {
        auto srun = slurm_->start_command(std::move(arguments));
        jobs_.push_back({std::move(attempt), std::move(srun)});
      } catch (const std::system_error&) {
        if (jobs_.empty()) throw;
        // A descriptor or process limit was reached; leave some headroom for cancelling.
        max_job_count_ = std::max<size_t>(jobs_.size() / 2, 1);
        pending_attempts_.push_front(std::move(attempt));
      }
    }
  }

  void wait_for_events() {
    std::vector<pollfd> poll_descriptors{{interruption_.get_descriptor(), POLLIN, 0}};
    int timeout_ms = pending_attempts_.empty() && jobs_.empty() ? 0 : 250;
    for (const SweepJob& job : jobs_) {
      job.srun->append_poll_entries(poll_descriptors);
      if (job.srun->has_closed_output()) timeout_ms = 1;
    }
    poll(poll_descriptors.data(), poll_descriptors.size(), timeout_ms);
    result_.signal = interruption_.read_signal();
  }

  void poll_jobs() {
    for (auto job = jobs_.begin(); job != jobs_.end();) {
      const bool has_ended = job->srun->poll_output();
      if (!job->has_sent_executable && has_requested_executable(job->srun->get_stdout())) {
        job->srun->set_input(get_executable_bytes());
        job->has_sent_executable = true;
      }
      if (has_ended) finish_job(*job);
      job = has_ended ? jobs_.erase(job) : std::next(job);
    }
  }

  void finish_job(const SweepJob& job) {
    const std::string& error_output = job.srun->get_stderr();
    const SlurmNode& node = job.attempt.node;
    has_any_job_started_ = has_any_job_started_ || job.is_running();
    if (save_snapshot(job)) return;
    if (job.is_deferred) {
      pending_attempts_.push_back({node, true});
    } else if (error_output.contains("TIME LIMIT")) {
      result_.missing_nodes[node.name] = "the job hung until its time limit";
    } else if (is_at_submit_limit(error_output)) {
      // The number of jobs that are already submitted reveals the site's limit.
      max_job_count_ = std::max<size_t>(std::min(max_job_count_, jobs_.size() - 1), 1);
      if (jobs_.size() == 1) next_submission_time_ = Clock::now() + k_submit_retry_delay;
      has_hit_submit_limit_ = true;
      pending_attempts_.push_front(job.attempt);
    } else if (is_request_rejected(error_output)) {
      rejection_reasons_[node.partitions.front()] = summarize_slurm_errors(error_output);
      pending_attempts_.push_front(job.attempt);
    }
  }

  bool save_snapshot(const SweepJob& job) {
    const std::string& name = job.attempt.node.name;
    try {
      save_file(get_snapshot_path(options_->output_directory, name),
                extract_snapshot_json(job.srun->get_stdout(), job.srun->get_stderr(), name));
      result_.missing_nodes.erase(name);
      return true;
    } catch (const ReadError& error) {
      result_.missing_nodes[name] = error.what();
      return false;
    }
  }

  void defer_queued_jobs() {
    auto untried_count = std::ranges::count(pending_attempts_, false, &NodeAttempt::is_retry) -
                         std::ranges::count(jobs_, true, &SweepJob::is_deferred);
    for (SweepJob& job : jobs_) {
      const Seconds queue_timeout =
          job.attempt.node.is_idle() ? k_idle_node_queue_timeout : k_busy_node_queue_timeout;
      if (untried_count > 0 && !job.is_deferred && !job.is_running() &&
          Clock::now() - job.start_time > std::min(queue_timeout, options_->deadline / 4)) {
        job.srun->terminate();
        job.is_deferred = true;
        --untried_count;
      }
    }
  }

  void record_unfinished_nodes() {
    const bool is_past_deadline = result_.signal == 0;
    const std::string stop_description =
        is_past_deadline ? "at the deadline" : "when the sweep was stopped";
    const auto pending_reasons = is_past_deadline && !jobs_.empty()
                                     ? slurm_->query_pending_reasons(options_->job.job_name)
                                     : std::nullopt;
    for (const SweepJob& job : jobs_) {
      // The snapshot may be complete, with only the epilog still running.
      if (job.is_running() && save_snapshot(job)) continue;
      const std::string* reason =
          pending_reasons ? find_map_value(*pending_reasons, job.attempt.node.name) : nullptr;
      result_.missing_nodes[job.attempt.node.name] =
          reason != nullptr ? format_string("the job was still queued {} ({}; the node was {})",
                                            stop_description, *reason, job.attempt.node.state)
          : pending_reasons ? "the job was allocated the node, and hung"
                            : "the job had not ended " + stop_description;
    }
    for (const NodeAttempt& attempt : pending_attempts_) {
      result_.missing_nodes[attempt.node.name] = format_string(
          "{} {}{}",
          attempt.is_retry ? "the job was still queued" : "the job had not been submitted",
          stop_description,
          has_hit_submit_limit_ ? ", because of the site's limit on submitted jobs" : "");
    }
  }

  void cancel_jobs() {
    if (jobs_.empty()) return;
    for (const SweepJob& job : jobs_) job.srun->terminate();
    const auto deadline = Clock::now() + k_termination_grace_period;
    for (const SweepJob& job : jobs_) job.srun->wait(deadline - Clock::now());
    jobs_.clear();
    result_.may_have_left_jobs = !slurm_->cancel_jobs(options_->job.job_name);
  }

  const std::string& get_executable_bytes() {
    if (executable_bytes_.empty()) {
      executable_bytes_ = (std::ostringstream() << std::ifstream("/proc/self/exe").rdbuf()).str();
    }
    return executable_bytes_;
  }

  const SlurmClient* slurm_;
  const SweepOptions* options_;
  size_t node_count_;
  size_t max_job_count_;
  SignalBlocker interruption_;
  Strings command_ = make_node_command();
  std::string executable_bytes_;
  std::deque<NodeAttempt> pending_attempts_;
  std::list<SweepJob> jobs_;
  std::map<std::string, std::string> rejection_reasons_;  // by partition
  Clock::time_point next_submission_time_;
  bool has_hit_submit_limit_ = false;
  bool has_any_job_started_ = false;
  SweepResult result_;
};

}  // namespace

SweepResult run_sweep(const SlurmClient& slurm, const SweepOptions& options,
                      std::vector<SlurmNode> nodes,
                      const std::function<void(const SweepProgress&)>& report_progress) {
  return SweepScheduler(slurm, options, std::move(nodes)).run(report_progress);
}

}  // namespace cuvet
