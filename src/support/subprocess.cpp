#include "support/subprocess.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

namespace cuvet {
namespace {

enum class ProcessGroup : uint8_t { inherited, separate };

// `descriptors` become the program's stdin, stdout and stderr. Returns the result of fork().
pid_t spawn_program(Strings& arguments, Strings& environment, const std::array<int, 3>& descriptors,
                    ProcessGroup process_group) {
  const std::vector<char*> argv = make_exec_array(arguments);
  const std::vector<char*> envp = make_exec_array(environment);
  if (const pid_t pid = fork(); pid != 0) return pid;
  if (process_group == ProcessGroup::separate) setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  sigset_t empty_mask;
  sigemptyset(&empty_mask);
  sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
  for (int standard_descriptor = 0; const int descriptor : descriptors) {
    dup2(descriptor, standard_descriptor++);
  }
  execve(argv[0], argv.data(), envp.data());
  write_all(STDERR_FILENO, "cannot execute the program\n");
  _exit(1);
}

void drain_socket(int& descriptor, std::string& text) {
  constexpr size_t k_max_output_size = size_t{16} << 20;
  std::array<char, size_t{16} << 10> buffer{};
  while (descriptor >= 0) {
    const ssize_t count = recv(descriptor, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0) return;
    text.append(buffer.data(), count);
    if (count == 0 || text.size() > k_max_output_size) close(std::exchange(descriptor, -1));
  }
}

}  // namespace

Subprocess::Subprocess(Strings arguments, Strings environment) {
  std::array<int, 3> child_descriptors{-1, -1, -1};
  for (size_t index = 0; index < sockets_.size(); ++index) {
    // Unlike a pipe, a socket can be written to with no risk of SIGPIPE.
    std::array<int, 2> socket_pair{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_pair.data()) != 0) break;
    sockets_.at(index) = socket_pair[0];
    child_descriptors.at(index) = socket_pair[1];
  }
  if (child_descriptors.back() >= 0) {
    pid_ = spawn_program(arguments, environment, child_descriptors, ProcessGroup::separate);
  }
  const int error = errno;
  for (const int descriptor : child_descriptors) close(descriptor);
  if (pid_ > 0) return;
  for (const int descriptor : sockets_) close(descriptor);
  throw std::system_error(error, std::generic_category());
}

Subprocess::Subprocess(Strings arguments, Strings environment, int output_descriptor)
    : pid_(spawn_program(arguments, environment, {STDIN_FILENO, output_descriptor, STDERR_FILENO},
                         ProcessGroup::inherited)) {
  if (pid_ < 0) throw std::system_error(errno, std::generic_category());
}

Subprocess::~Subprocess() {
  for (const int descriptor : sockets_) close(descriptor);
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Subprocess::append_poll_entries(std::vector<pollfd>& poll_entries) const {
  poll_entries.insert(poll_entries.end(), {{pending_input_.empty() ? -1 : sockets_[0], POLLOUT, 0},
                                           {sockets_[1], POLLIN, 0},
                                           {sockets_[2], POLLIN, 0}});
}

bool Subprocess::poll_output() {
  // Reap before reading, so that all output of an exited process is drained below.
  if (pid_ > 0 && waitpid(pid_, &wait_status_, WNOHANG) != 0) pid_ = -1;
  drain_socket(sockets_[1], stdout_text_);
  drain_socket(sockets_[2], stderr_text_);
  if (!pending_input_.empty()) {
    const ssize_t count = send(sockets_[0], pending_input_.data(), pending_input_.size(),
                               MSG_DONTWAIT | MSG_NOSIGNAL);
    pending_input_.remove_prefix(count >= 0 ? count : errno == EAGAIN ? 0 : pending_input_.size());
    if (pending_input_.empty()) close(std::exchange(sockets_[0], -1));
  }
  return pid_ < 0;
}

bool Subprocess::wait(Seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!poll_output()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::vector<pollfd> poll_entries;
    append_poll_entries(poll_entries);
    poll(poll_entries.data(), poll_entries.size(), has_closed_output() ? 1 : 200);
  }
  return true;
}

void Subprocess::wait_for_exit() {
  while (pid_ > 0 && waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
}

void Subprocess::terminate() const {
  if (pid_ > 0) kill(pid_, SIGTERM);
}

}  // namespace cuvet
