#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <vector>

namespace cuvet {

// Distinguishes a signal sent only to this process from one sent to its process group or cgroup,
// which the command also receives. Their siginfo is identical, so an idle child process in the same
// group reports each signal that it receives.
class GroupSignalDetector {
 public:
  // `signals` must be blocked in the caller. Throws std::system_error.
  explicit GroupSignalDetector(const sigset_t& signals);
  GroupSignalDetector(const GroupSignalDetector&) = delete;
  GroupSignalDetector& operator=(const GroupSignalDetector&) = delete;
  ~GroupSignalDetector();

  [[nodiscard]] int get_descriptor() const { return descriptor_; }
  // Whether the child received the same signal from the same sender. Waits up to 100 ms for each
  // report.
  bool has_received(const signalfd_siginfo& signal);

 private:
  pid_t pid_ = -1;
  int descriptor_ = -1;
  std::vector<signalfd_siginfo> reports_;
};

}  // namespace cuvet
