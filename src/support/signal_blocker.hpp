#pragma once

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace cuvet {

// Blocks termination signals for its lifetime and queues them on a signalfd, so that the caller can
// clean up before exiting.
class SignalBlocker {
 public:
  SignalBlocker() {
    sigset_t termination_signals;
    sigemptyset(&termination_signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      if (signal != SIGHUP || action.sa_handler != SIG_IGN) {
        sigaddset(&termination_signals, signal);  // nohup
      }
    }
    sigprocmask(SIG_BLOCK, &termination_signals, &previous_mask_);
    descriptor_ = signalfd(-1, &termination_signals, SFD_NONBLOCK | SFD_CLOEXEC);
  }
  SignalBlocker(const SignalBlocker&) = delete;
  SignalBlocker& operator=(const SignalBlocker&) = delete;
  ~SignalBlocker() {
    close(descriptor_);
    sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
  }

  // The descriptor is readable while a signal is pending.
  [[nodiscard]] int get_descriptor() const { return descriptor_; }
  // Dequeues a pending signal and returns its number, or 0 if there is none.
  [[nodiscard]] int read_signal() const {
    signalfd_siginfo signal_info{};
    return read(descriptor_, &signal_info, sizeof signal_info) > 0
               ? static_cast<int>(signal_info.ssi_signo)
               : 0;
  }

 private:
  sigset_t previous_mask_{};
  int descriptor_ = -1;
};

}  // namespace cuvet
