#include "live/wrapped_command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ranges>
#include <system_error>
#include <utility>

#include "files/host_tree.hpp"
#include "live/descriptors.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr size_t k_relay_buffer_size = size_t{256} << 10;

void check_syscall(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

// All signals except those that report a fault in this process.
sigset_t make_forwarded_signal_set() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault_signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    sigdelset(&signals, fault_signal);
  }
  return signals;
}

off_t get_file_size(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? status.st_size : 0;
}

bool is_stopped(pid_t pid) {
  const std::string status = HostTree().read_text_or_empty(format_string("/proc/{}/status", pid));
  return get_line_value(status, "State:").starts_with('T');
}

// A shell without a script does job control through its standard error, which therefore has to be
// the controlling terminal.
bool is_interactive_shell(const Strings& arguments) {
  const auto is_option = [](const std::string& argument) {
    return argument.starts_with("--") || (argument.starts_with('-') && !argument.contains('c'));
  };
  return contains_token("sh bash dash zsh ksh fish csh tcsh", get_file_name(arguments.front())) &&
         std::ranges::all_of(arguments | std::views::drop(1), is_option) &&
         isatty(STDIN_FILENO) != 0;
}

// On failure, exits with the status that a shell uses for a command that cannot be run.
[[noreturn]] void exec_command(Strings& arguments) {
  constexpr int k_exit_not_found = 127;
  constexpr int k_exit_not_executable = 126;
  execvp(arguments.front().c_str(), make_exec_array(arguments).data());
  const int error = errno;
  write_all(STDERR_FILENO,
            format_string("cuvet: cannot run '{}': {}\n", escape_unprintable(arguments.front()),
                          to_lowercase(std::strerror(error))));
  _exit(error == ENOENT ? k_exit_not_found : k_exit_not_executable);
}

}  // namespace

// Returns the descriptor that the command writes to.
int WrappedCommand::open_output_channel() {
  std::array<int, 2> descriptors{};
  termios modes{};
  winsize window_size{};
  if (tcgetattr(STDERR_FILENO, &modes) == 0) {
    // The real terminal does the newline translation.
    modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window_size);
    check_syscall(openpty(descriptors.data(), &descriptors[1], nullptr, &modes, &window_size) == 0);
    terminal_input_.emplace(descriptors[0]);
  } else {
    check_syscall(pipe(descriptors.data()) == 0);
    fcntl(descriptors[0], F_SETPIPE_SZ, 4 * k_relay_buffer_size);
  }
  output_descriptor_ = descriptors[0];
  fcntl(output_descriptor_, F_SETFL, O_NONBLOCK);
  for (const int descriptor : descriptors) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return descriptors[1];
}

void WrappedCommand::close_output_channel() {
  terminal_input_.reset();
  close(std::exchange(output_descriptor_, -1));
}

WrappedCommand::WrappedCommand(Strings arguments) {
  const bool has_standard_error = reserve_standard_descriptors();
  struct stat status{};
  fstat(STDERR_FILENO, &status);
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  // If standard error is closed or a device such as /dev/null, there is nowhere to report.
  if (!has_standard_error || (S_ISCHR(status.st_mode) && !is_terminal) ||
      is_interactive_shell(arguments)) {
    exec_command(arguments);
  }
  if (S_ISREG(status.st_mode)) log_descriptor_ = open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC);
  log_size_ = lseek(log_descriptor_, 0, SEEK_END);
  const int child_descriptor = log_descriptor_ < 0 ? open_output_channel() : -1;
  // A single pipe preserves the order of standard output and standard error.
  const bool is_merged = child_descriptor >= 0 && are_output_streams_merged() && !is_terminal;
  const sigset_t signals = make_forwarded_signal_set();
  sigprocmask(SIG_BLOCK, &signals, &original_mask_);
  signal_descriptor_ = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  // If SIGCHLD is ignored, waitpid() returns no status.
  const sighandler_t previous_sigchld_handler = signal(SIGCHLD, SIG_DFL);
  group_signal_detector_.emplace(signals);
  check_syscall(signal_descriptor_ >= 0 && (pid_ = fork()) >= 0);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)signal(SIGCHLD, previous_sigchld_handler);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    if (child_descriptor >= 0) dup2(child_descriptor, STDERR_FILENO);
    if (is_merged) dup2(child_descriptor, STDOUT_FILENO);
    exec_command(arguments);
  }
  close(child_descriptor);
  close_inherited_descriptors({output_descriptor_, log_descriptor_, signal_descriptor_,
                               group_signal_detector_->get_descriptor(),
                               terminal_input_ ? terminal_input_->get_descriptor() : -1});
  buffer_.resize(k_relay_buffer_size);
}

WrappedCommand::~WrappedCommand() {
  close_output_channel();
  close(log_descriptor_);
  group_signal_detector_.reset();
  // Discard the signals that arrived after the command exited.
  for (signalfd_siginfo discarded{}; read(signal_descriptor_, &discarded, sizeof discarded) > 0;) {
  }
  close(signal_descriptor_);
  sigaddset(&original_mask_, SIGPIPE);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

bool WrappedCommand::forward_output(const std::function<void(std::string_view)>& on_output) {
  const ssize_t count = read(output_descriptor_, buffer_.data(), buffer_.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  const std::string_view bytes(buffer_.data(), std::max<ssize_t>(count, 0));
  // On EPIPE, close the channel so that the command gets EPIPE too.
  if (count <= 0 || (!write_all(STDERR_FILENO, bytes) && errno == EPIPE)) close_output_channel();
  on_output(bytes);
  return output_descriptor_ >= 0;
}

void WrappedCommand::read_log_file(const std::function<void(std::string_view)>& on_output) {
  // Read only up to the current size: other processes may still be writing.
  for (off_t remaining = get_file_size(log_descriptor_) - lseek(log_descriptor_, 0, SEEK_CUR);
       remaining > 0;) {
    const ssize_t count =
        read(log_descriptor_, buffer_.data(), std::min<size_t>(buffer_.size(), remaining));
    if (count <= 0) return;
    on_output({buffer_.data(), static_cast<size_t>(count)});
    remaining -= count;
  }
}

bool WrappedCommand::has_reached_command(const signalfd_siginfo& signal) {
  const auto sender = static_cast<pid_t>(signal.ssi_pid);
  // The kernel sends these for this process's children, writes and resource limits.
  const bool is_from_kernel = signal.ssi_code > 0;
  if (sender == getpid() || (is_from_kernel && contains(std::array{SIGCHLD, SIGXFSZ, SIGXCPU},
                                                        static_cast<int>(signal.ssi_signo)))) {
    return true;
  }
  // Forward a group signal if the command created its own process group: without cuvet, it would be
  // the leader of this group.
  const bool is_group_signal = group_signal_detector_->has_received(signal);
  return sender == pid_ || (is_group_signal && getpgid(pid_) == getpgrp());
}

void WrappedCommand::forward_signals() {
  for (signalfd_siginfo info{}; read(signal_descriptor_, &info, sizeof info) > 0;) {
    winsize window_size{};
    if (info.ssi_signo == SIGWINCH && ioctl(STDERR_FILENO, TIOCGWINSZ, &window_size) == 0) {
      ioctl(output_descriptor_, TIOCSWINSZ, &window_size);
    }
    if (!has_reached_command(info) && (info.ssi_signo != SIGCONT || is_stopped(pid_))) {
      kill(pid_, static_cast<int>(info.ssi_signo));
    }
  }
}

// The parent shell waits for this process, and must see it stop when the command does.
void WrappedCommand::stop_with_command(int signal) {
  if (terminal_input_) terminal_input_->restore_modes();
  // Another process may continue or kill the command without signalling this one.
  const ChildProcess monitor([this] {
    constexpr useconds_t k_interval_us = 100'000;
    while (usleep(k_interval_us) == 0) {
      if (!is_stopped(pid_)) kill(getppid(), SIGCONT);
    }
  });
  sigset_t stop_signal;
  sigemptyset(&stop_signal);
  sigaddset(&stop_signal, signal);
  (void)raise(signal);
  sigprocmask(SIG_UNBLOCK, &stop_signal, nullptr);
  sigprocmask(SIG_BLOCK, &stop_signal, nullptr);
}

// Keeps forwarding the output of processes that the command left running in the background.
void WrappedCommand::spawn_background_relay() {
  terminal_input_.reset();
  if (output_descriptor_ < 0 || fork() != 0) return;
  close_inherited_descriptors({output_descriptor_});
  fcntl(output_descriptor_, F_SETFL, 0);
  while (forward_output([](std::string_view /*unread*/) {})) {
  }
  _exit(0);
}

std::optional<int> WrappedCommand::relay_events(
    Seconds timeout, const std::function<void(std::string_view)>& on_output) {
  std::array<pollfd, 2> poll_descriptors{
      {{output_descriptor_, POLLIN, 0}, {signal_descriptor_, POLLIN, 0}}};
  const int timeout_ms = static_cast<int>(std::max(timeout.count(), 0.0) * 1000) + 1;
  poll(poll_descriptors.data(), poll_descriptors.size(),
       terminal_input_ ? std::min(timeout_ms, TerminalInputForwarder::k_interval_ms) : timeout_ms);
  if (poll_descriptors[0].revents != 0) forward_output(on_output);
  if (terminal_input_) terminal_input_->forward_input();
  if (const off_t size = log_descriptor_ < 0 ? log_size_ : get_file_size(log_descriptor_);
      std::exchange(log_size_, size) != size) {
    on_output("");
  }
  if (poll_descriptors[1].revents == 0) return std::nullopt;
  forward_signals();
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG | WUNTRACED) != pid_) return std::nullopt;
  // Drain the buffered output, with a limit: background processes may still be writing.
  constexpr int k_max_read_count = 64;
  for (int read_count = 0;
       output_descriptor_ >= 0 && read_count < k_max_read_count && forward_output(on_output);
       ++read_count) {
  }
  if (WIFSTOPPED(status)) {
    stop_with_command(WSTOPSIG(status));
    return std::nullopt;
  }
  if (log_descriptor_ >= 0 && status != 0) read_log_file(on_output);
  spawn_background_relay();
  return status;
}

void exit_with_wait_status(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const rlimit zero_core_limit{};
    setrlimit(RLIMIT_CORE, &zero_core_limit);
    sigset_t empty_set;
    sigemptyset(&empty_set);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(WTERMSIG(wait_status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &empty_set, nullptr);
    (void)raise(WTERMSIG(wait_status));
  }
  constexpr int k_signal_exit_base = 128;
  _exit(WIFSIGNALED(wait_status) ? k_signal_exit_base + WTERMSIG(wait_status)
                                 : WEXITSTATUS(wait_status));
}

}  // namespace cuvet
