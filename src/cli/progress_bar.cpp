#include "cli/progress_bar.hpp"

#include <unistd.h>

#include "support/child_process.hpp"
#include "support/format.hpp"

namespace cuvet {

ProgressBar::~ProgressBar() {
  if (filled_width_ >= 0) write_all(STDERR_FILENO, "\r\033[K");
}

void ProgressBar::show_progress(uint64_t done_bytes, uint64_t total_bytes) {
  constexpr uint64_t k_min_total_bytes = uint64_t{64} << 20;
  constexpr int k_bar_width = 30;
  if (total_bytes < k_min_total_bytes) return;
  const std::scoped_lock lock(mutex_);
  const int filled_width =
      static_cast<int>(std::min(done_bytes, total_bytes) * k_bar_width / total_bytes);
  if (filled_width == filled_width_) return;
  filled_width_ = filled_width;
  write_all(STDERR_FILENO,
            format_string("\runpacking [{:<{}}]", std::string(filled_width, '#'), k_bar_width));
}

}  // namespace cuvet
