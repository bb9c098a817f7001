#include "support/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <thread>

namespace cuvet {

void isolate_child_process(int output_descriptor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dump{};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  dup2(output_descriptor, ChildProcess::k_output_descriptor);
  fcntl(ChildProcess::k_output_descriptor, F_SETFD, 0);
  // If /dev/null cannot be opened, the standard descriptors are closed instead.
  const int null_descriptor = open("/dev/null", O_RDWR);
  for (int standard_descriptor = 0; standard_descriptor < ChildProcess::k_output_descriptor;
       ++standard_descriptor) {
    if (null_descriptor < 0 || dup2(null_descriptor, standard_descriptor) < 0) {
      close(standard_descriptor);
    }
  }
  if (close_range(ChildProcess::k_output_descriptor + 1, ~0U, 0) == 0) return;
  constexpr int k_default_descriptor_limit = 1024;
  for (int descriptor = ChildProcess::k_output_descriptor + 1;
       descriptor < k_default_descriptor_limit; ++descriptor) {
    close(descriptor);
  }
}

ChildProcess::ChildProcess(const std::function<void()>& task) {
  std::array<int, 2> pipe_descriptors{};
  if (pipe2(pipe_descriptors.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  pid_ = fork();
  if (pid_ == 0) {
    isolate_child_process(pipe_descriptors[1]);
    try {
      task();
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  const int error = errno;
  close(pipe_descriptors[1]);
  pipe_descriptor_ = pipe_descriptors[0];
  if (pid_ > 0) return;
  close(pipe_descriptor_);
  throw std::system_error(error, std::generic_category());
}

ChildProcess::~ChildProcess() {
  close(pipe_descriptor_);
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, WNOHANG);
}

ChildProcess::Result ChildProcess::wait(Seconds timeout, std::string_view terminator) {
  constexpr size_t k_max_output_size = size_t{16} << 20;
  const auto get_remaining_milliseconds = [&] {
    const Seconds remaining = timeout - (std::chrono::steady_clock::now() - start_time_);
    return static_cast<int>(std::max(remaining.count() * 1000, 0.0));
  };
  Result result;
  std::array<char, 4096> buffer{};
  for (bool is_open = true; is_open && result.output.size() < k_max_output_size;) {
    pollfd poll_entry{pipe_descriptor_, POLLIN, 0};
    const int ready_count = poll(&poll_entry, 1, get_remaining_milliseconds());
    if (ready_count == 0) break;
    if (ready_count < 0) continue;
    const ssize_t count = read(pipe_descriptor_, buffer.data(), buffer.size());
    is_open = count != 0;
    result.output.append(buffer.data(), std::max<ssize_t>(count, 0));
    if (result.output.ends_with(terminator)) return result;
  }
  // Even a crashed process can block in the driver while exiting, so `timeout` applies here too.
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    result.timed_out = get_remaining_milliseconds() == 0;
    if (result.timed_out) return result;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  pid_ = -1;
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return result;
}

std::vector<char*> make_exec_array(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno == EAGAIN) {
      pollfd poll_entry{descriptor, POLLOUT, 0};
      poll(&poll_entry, 1, -1);
    } else if (count < 0 && errno != EINTR) {
      return false;
    }
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

}  // namespace cuvet
