#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>

#include "live/group_signal_detector.hpp"
#include "live/terminal_input.hpp"
#include "support/child_process.hpp"
#include "support/text.hpp"

namespace cuvet {

// Runs the user's command with the same behavior as without cuvet. If standard error is a regular
// file, it is read back after a failure. Otherwise it is forwarded through this process, along with
// standard output if both go to one pipe.
class WrappedCommand {
 public:
  explicit WrappedCommand(Strings arguments);
  WrappedCommand(const WrappedCommand&) = delete;
  WrappedCommand& operator=(const WrappedCommand&) = delete;
  ~WrappedCommand();

  [[nodiscard]] pid_t get_pid() const { return pid_; }

  // Forwards output and signals until there is output, the command exits, or `timeout` expires.
  // Returns the wait status once it has exited. Calls `on_output` with the output, or with empty
  // text when a regular file changes size.
  std::optional<int> relay_events(Seconds timeout,
                                  const std::function<void(std::string_view)>& on_output);

 private:
  int open_output_channel();
  void close_output_channel();
  bool forward_output(const std::function<void(std::string_view)>& on_output);
  void read_log_file(const std::function<void(std::string_view)>& on_output);
  void forward_signals();
  [[nodiscard]] bool has_reached_command(const signalfd_siginfo& signal);
  void stop_with_command(int signal);
  void spawn_background_relay();

  pid_t pid_ = -1;
  int output_descriptor_ = -1;  // a pipe, or a pseudo-terminal if standard error is a terminal
  int log_descriptor_ = -1;  // the alternative to the above: standard error, reopened for reading
  off_t log_size_ = 0;
  int signal_descriptor_ = -1;
  sigset_t original_mask_{};
  std::string buffer_;
  std::optional<GroupSignalDetector> group_signal_detector_;
  std::optional<TerminalInputForwarder> terminal_input_;
};

// Terminates this process with the exit code or signal in `wait_status`.
[[noreturn]] void exit_with_wait_status(int wait_status);

}  // namespace cuvet
