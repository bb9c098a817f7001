#include "live/group_signal_detector.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "support/child_process.hpp"

namespace cuvet {
namespace {

[[noreturn]] void report_signals(const sigset_t& signals, int output_descriptor) {
  // Rename this process: if `pkill cuvet` matched it, that would look like a group signal.
  prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, '-', std::strlen(program_invocation_name));
  isolate_child_process(output_descriptor);
  const int input = signalfd(-1, &signals, 0);
  signalfd_siginfo signal{};
  while (read(input, &signal, sizeof signal) > 0 &&
         write(ChildProcess::k_output_descriptor, &signal, sizeof signal) > 0) {
  }
  _exit(0);
}

}  // namespace

GroupSignalDetector::GroupSignalDetector(const sigset_t& signals) {
  std::array<int, 2> pipe_descriptors{};
  if (pipe2(pipe_descriptors.data(), O_CLOEXEC) == 0) pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category());
  if (pid_ == 0) report_signals(signals, pipe_descriptors[1]);
  close(pipe_descriptors[1]);
  descriptor_ = pipe_descriptors[0];
}

GroupSignalDetector::~GroupSignalDetector() {
  close(descriptor_);
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool GroupSignalDetector::has_received(const signalfd_siginfo& signal) {
  // A supervisor such as Slurm or systemd signals the processes of a job one at a time.
  constexpr int k_timeout_ms = 100;
  constexpr size_t k_max_report_count = 256;
  const auto is_same_signal = [&](const signalfd_siginfo& report) {
    return report.ssi_signo == signal.ssi_signo && report.ssi_pid == signal.ssi_pid;
  };
  auto report = std::ranges::find_if(reports_, is_same_signal);
  while (report == reports_.end()) {
    pollfd input{descriptor_, POLLIN, 0};
    signalfd_siginfo next_report{};
    if (poll(&input, 1, k_timeout_ms) <= 0 ||
        read(descriptor_, &next_report, sizeof next_report) <= 0) {
      return false;
    }
    if (reports_.size() == k_max_report_count) reports_.clear();
    reports_.push_back(next_report);
    report = std::ranges::find_if(reports_, is_same_signal);
  }
  reports_.erase(report);
  return true;
}

}  // namespace cuvet
