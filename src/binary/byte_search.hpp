#pragma once

#include <array>
#include <string_view>

namespace cuvet {

// Finds the first occurrence of any of a few byte strings at about memory bandwidth, using the
// widest SIMD instructions available.
class ByteSearch {
 public:
  static constexpr size_t k_max_needle_count = 4;
  static constexpr size_t k_max_needle_size = 64;

  struct Match {
    size_t offset = std::string_view::npos;
    std::string_view needle;
    explicit operator bool() const { return !needle.empty(); }
  };

  // Each needle must have 4 to `k_max_needle_size` bytes and outlive this object. The search is
  // fastest when the combination of a needle's first and fourth bytes is rare.
  ByteSearch(std::initializer_list<std::string_view> needles);

  [[nodiscard]] Match find(std::string_view bytes) const;

 private:
  std::array<std::string_view, k_max_needle_count> needles_;
};

}  // namespace cuvet
