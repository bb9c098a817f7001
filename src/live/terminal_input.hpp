#pragma once

#include <termios.h>

namespace cuvet {

// Supports a program that reads terminal input from its standard error, as pagers do. That
// descriptor is a pseudo-terminal, so its modes are copied to the real terminal and input is
// forwarded, but only while the program is reading: other input stays on the real terminal.
class TerminalInputForwarder {
 public:
  // `master` is the pseudo-terminal's master descriptor, which the caller owns.
  explicit TerminalInputForwarder(int master);
  TerminalInputForwarder(const TerminalInputForwarder&) = delete;
  TerminalInputForwarder& operator=(const TerminalInputForwarder&) = delete;
  ~TerminalInputForwarder();

  [[nodiscard]] int get_descriptor() const { return terminal_; }
  // Synchronizes the modes and forwards pending input. Call it at least every `k_interval_ms`.
  void forward_input();
  // Restores the real terminal's original modes, until the next forward_input().
  void restore_modes();

  static constexpr int k_interval_ms = 25;

 private:
  [[nodiscard]] bool has_blocked_reader() const;
  void copy_modes(const termios& modes);

  int master_;
  int terminal_;
  termios initial_modes_{};  // of the pseudo-terminal
  termios saved_modes_{};    // of the real terminal
  tcflag_t changed_flags_ = 0;
  bool had_input_ = false;
};

}  // namespace cuvet
