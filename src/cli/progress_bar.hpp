#pragma once

#include <cstdint>
#include <mutex>

namespace cuvet {

// Shows on standard error how much of a large archive is unpacked. Erases itself when destroyed.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Safe to call from several threads.
  void show_progress(uint64_t done_bytes, uint64_t total_bytes);

 private:
  std::mutex mutex_;
  int filled_width_ = -1;
};

}  // namespace cuvet
