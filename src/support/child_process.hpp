#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>

#include "support/text.hpp"

namespace cuvet {

using Seconds = std::chrono::duration<double>;

// Runs a task that may crash or block forever in the kernel, in a forked process. The child closes
// all inherited descriptors, so a hung child cannot block a reader of the parent's output.
class ChildProcess {
 public:
  static constexpr int k_output_descriptor = 3;

  struct Result {
    std::string output;  // bytes written to `k_output_descriptor`
    bool timed_out = false;
    int signal = 0;  // terminating signal, or 0
  };

  // The caller must be single-threaded. Throws std::system_error if pipe2() or fork() fails.
  explicit ChildProcess(const std::function<void()>& task);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Waits until the output ends with `terminator`, the child exits, or `timeout` has elapsed since
  // construction.
  Result wait(Seconds timeout, std::string_view terminator);

 private:
  pid_t pid_ = -1;
  int pipe_descriptor_ = -1;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
};

// Call after fork(). Duplicates `output_descriptor` to ChildProcess::k_output_descriptor, redirects
// the standard streams to /dev/null, and closes all other descriptors.
void isolate_child_process(int output_descriptor);

// Returns a null-terminated argv or envp array. The pointers refer into `strings`.
std::vector<char*> make_exec_array(Strings& strings);

// Retries partial and interrupted writes. Returns false, with errno set, on a write error.
bool write_all(int descriptor, std::string_view bytes);

}  // namespace cuvet
