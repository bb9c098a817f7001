#pragma once

#include <poll.h>

#include <array>

#include "support/child_process.hpp"

namespace cuvet {

// Runs an external program, which receives SIGTERM when the parent exits. In both constructors,
// `arguments[0]` is the executable's path, and a failed system call throws std::system_error.
class Subprocess {
 public:
  // Captures stdout and stderr. The program has its own process group, so Ctrl-C reaches only the
  // parent.
  Subprocess(Strings arguments, Strings environment);
  // Redirects stdout to `output_descriptor` and captures nothing. The program inherits stdin,
  // stderr and the process group, so it can use the terminal.
  Subprocess(Strings arguments, Strings environment, int output_descriptor);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Queues `bytes` for stdin, which is closed once they are sent. `bytes` must outlive this object.
  void set_input(std::string_view bytes) { pending_input_ = bytes; }
  // Appends the entries to pass to poll() before the next `poll_output`.
  void append_poll_entries(std::vector<pollfd>& poll_entries) const;
  // Reads available output and sends pending input without blocking. Returns true once the process
  // has exited.
  bool poll_output();
  // Returns false if the process is still running after `timeout`.
  bool wait(Seconds timeout);
  // Blocks without reading output, so it is only for a program whose output is redirected.
  void wait_for_exit();
  void terminate() const;

  [[nodiscard]] const std::string& get_stdout() const { return stdout_text_; }
  [[nodiscard]] const std::string& get_stderr() const { return stderr_text_; }
  // If true, poll() can no longer signal that the process has exited.
  [[nodiscard]] bool has_closed_output() const { return sockets_[1] < 0 && sockets_[2] < 0; }
  [[nodiscard]] bool has_succeeded() const { return wait_status_ == 0; }

 private:
  pid_t pid_ = -1;
  int wait_status_ = -1;
  std::array<int, 3> sockets_{-1, -1, -1};  // indexed by the child's descriptor number
  std::string_view pending_input_;
  std::string stdout_text_;
  std::string stderr_text_;
};

}  // namespace cuvet
