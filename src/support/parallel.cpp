#include "support/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace cuvet {
namespace {

// More threads only contend for the page cache, and login nodes are shared.
constexpr int k_max_threads = 16;

const cpu_set_t& get_allowed_cores() {
  static const cpu_set_t k_allowed_cores = [] {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return cores;
  }();
  return k_allowed_cores;
}

std::atomic<int>& get_free_core_count() {
  static std::atomic<int> count = std::clamp(CPU_COUNT(&get_allowed_cores()), 1, k_max_threads) - 1;
  return count;
}

// The scheduler often starts a thread on its creator's core and takes milliseconds to migrate it,
// which is as long as a typical task runs.
void exclude_current_core(std::jthread& thread) {
  cpu_set_t other_cores = get_allowed_cores();
  CPU_CLR(sched_getcpu(), &other_cores);
  pthread_setaffinity_np(thread.native_handle(), sizeof other_cores, &other_cores);
}

bool try_acquire_core() {
  int count = get_free_core_count().load();
  while (count > 0 && !get_free_core_count().compare_exchange_weak(count, count - 1)) {
  }
  return count > 0;
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<size_t> next_index = 0;
  const auto run_next_task = [&] {
    const size_t index = next_index++;
    if (index >= count) return false;
    try {
      task(index);
    } catch (...) {
      errors[index] = std::current_exception();
    }
    return true;
  };
  std::mutex affinity_mutex;
  const auto run_worker = [&] {
    {
      const std::scoped_lock lock(affinity_mutex);
      sched_setaffinity(0, sizeof(cpu_set_t), &get_allowed_cores());
    }
    while (run_next_task()) {
    }
    ++get_free_core_count();
  };

  std::vector<std::jthread> workers;
  // Other calls release cores as they finish, so try to acquire more before each task.
  do {
    while (next_index + 1 < count && workers.size() + 1 < count && try_acquire_core()) {
      try {
        const std::scoped_lock lock(affinity_mutex);
        exclude_current_core(workers.emplace_back(run_worker));
      } catch (const std::system_error&) {
        break;  // Thread limit reached: the calling thread runs the tasks.
      }
    }
  } while (run_next_task());
  if (!workers.empty()) {
    ++get_free_core_count();  // release this thread's core while it joins the workers
    workers.clear();
    --get_free_core_count();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void parallel_for_io(size_t count, const std::function<void(size_t)>& task) {
  constexpr int k_extra_thread_count = 6;
  const int extra_count = count > k_extra_thread_count ? k_extra_thread_count : 0;
  const auto remove_extra_cores = [extra_count](std::atomic<int>* core_count) {
    *core_count -= extra_count;
  };
  const std::unique_ptr<std::atomic<int>, decltype(remove_extra_cores)> extra_cores_guard(
      &get_free_core_count(), remove_extra_cores);
  *extra_cores_guard += extra_count;
  parallel_for(count, task);
}

}  // namespace cuvet
