#include "cli/signal_handlers.hpp"

#include <unistd.h>

#include <csignal>

#include "cli/commands.hpp"
#include "support/child_process.hpp"

namespace cuvet {
namespace {

// Large archives are decompressed through memory mappings.
void exit_on_bus_error(int /*signal*/) {
  write_all(STDERR_FILENO, "cuvet: the archive shrank while being read, or the disk is full\n");
  _exit(static_cast<int>(ExitCode::unknown));
}

// A write beyond `ulimit -f` then fails with EFBIG. Unlike SIG_IGN, a handler is reset by execve().
void ignore_file_size_signal(int /*signal*/) {}

void install_handler_unless_ignored(int signal_number, sighandler_t handler) {
  if (std::signal(signal_number, handler) == SIG_IGN) (void)std::signal(signal_number, SIG_IGN);
}

}  // namespace

void install_signal_handlers() {
  install_handler_unless_ignored(SIGBUS, exit_on_bus_error);
  install_handler_unless_ignored(SIGXFSZ, ignore_file_size_signal);
}

}  // namespace cuvet
