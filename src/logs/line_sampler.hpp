#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cuvet {

// Bounds how often a long log's repeated lines are read in full. Lines that differ only in numbers,
// hexadecimal ids and punctuation have one template, and the first `k_max_sample_count` distinct
// lines of each template are sampled.
class LineSampler {
 public:
  static constexpr size_t k_max_sample_count = 32;

  // Whether `add_sample` would return true. Threads may call it while none calls `add_sample`.
  [[nodiscard]] bool is_new(std::string_view line) const;
  // Returns false if `line` has been sampled, or its template has all its samples.
  bool add_sample(std::string_view line);

 private:
  std::unordered_map<uint64_t, std::vector<size_t>> samples_;  // line hashes, by template hash
};

}  // namespace cuvet
