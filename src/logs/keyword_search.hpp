#pragma once

#include <array>
#include <cstdint>

#include "support/text.hpp"

namespace cuvet {

// Finds any of a few dozen words that are too short for PhraseSearch, in either case.
//
// The words are spread over eight buckets, one for each bit of a byte. For each of a word's first
// five bytes, a table gives the buckets that allow a byte value there; a position is a candidate if
// some bucket passes all five. With AVX2, 32 positions are looked up at once by the bytes' nibbles.
class KeywordSearch {
 public:
  static constexpr size_t k_prefix_size = 5;
  using NibbleTables = std::array<std::array<uint8_t, 16>, 2 * k_prefix_size>;

  // `keywords` are in lower case, and not empty.
  explicit KeywordSearch(const Strings& keywords);

  // The offset of the first keyword at or after `start`, or npos.
  [[nodiscard]] size_t find(std::string_view text, size_t start) const;

 private:
  [[nodiscard]] bool starts_with_keyword(std::string_view text) const;

  std::array<Strings, 8> buckets_;
  std::array<std::array<uint8_t, 256>, k_prefix_size> byte_tables_{};
  NibbleTables nibble_tables_{};  // for each byte of the prefix: low nibble, high nibble
};

}  // namespace cuvet
