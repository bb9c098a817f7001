#include "live/terminal_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "support/child_process.hpp"

namespace cuvet {
namespace {

constexpr tcflag_t k_copied_flags = ICANON | ECHO;

bool is_in_foreground() {
  return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

}  // namespace

TerminalInputForwarder::TerminalInputForwarder(int master)
    : master_(master), terminal_(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  tcgetattr(master_, &initial_modes_);
}

TerminalInputForwarder::~TerminalInputForwarder() {
  restore_modes();
  close(terminal_);
}

void TerminalInputForwarder::restore_modes() {
  if (std::exchange(changed_flags_, 0) != 0 && is_in_foreground()) {
    tcsetattr(terminal_, TCSANOW, &saved_modes_);
  }
}

void TerminalInputForwarder::copy_modes(const termios& modes) {
  const tcflag_t changed_flags = (modes.c_lflag ^ initial_modes_.c_lflag) & k_copied_flags;
  if (changed_flags == changed_flags_) return;
  restore_modes();
  if (changed_flags == 0 || tcgetattr(terminal_, &saved_modes_) != 0) return;
  changed_flags_ = changed_flags;
  termios new_modes = saved_modes_;
  new_modes.c_lflag = (new_modes.c_lflag & ~changed_flags) | (modes.c_lflag & changed_flags);
  new_modes.c_cc[VMIN] = 1;
  new_modes.c_cc[VTIME] = 0;
  tcsetattr(terminal_, TCSANOW, &new_modes);
}

// A blocked reader holds the terminal's read lock, so a non-blocking read of no bytes fails.
bool TerminalInputForwarder::has_blocked_reader() const {
  const int slave = ioctl(master_, TIOCGPTPEER, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  char unused = 0;
  const bool is_blocked = slave >= 0 && read(slave, &unused, 0) < 0 && errno == EAGAIN;
  close(slave);
  return is_blocked;
}

void TerminalInputForwarder::forward_input() {
  termios modes{};
  if (terminal_ < 0 || !is_in_foreground() || tcgetattr(master_, &modes) != 0) return;
  copy_modes(modes);
  pollfd input{terminal_, POLLIN, 0};
  // Input that is still pending one call later has no reader on the real terminal.
  const bool is_unread = std::exchange(had_input_, poll(&input, 1, 0) > 0) && had_input_;
  const bool is_noncanonical = (changed_flags_ & ICANON) != 0 && (modes.c_lflag & ICANON) == 0;
  if (!is_unread || (!is_noncanonical && !has_blocked_reader())) return;
  std::array<char, 1024> bytes{};
  const ssize_t count = read(terminal_, bytes.data(), bytes.size());
  if (count == 0) bytes[0] = static_cast<char>(modes.c_cc[VEOF]);
  if (count >= 0) write_all(master_, {bytes.data(), std::max<size_t>(count, 1)});
  had_input_ = false;
}

}  // namespace cuvet
