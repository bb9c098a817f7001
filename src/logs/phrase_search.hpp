#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cuvet {

// Finds any of a thousand phrases, in either case, at gigabytes a second.
//
// Each phrase is indexed by its rarest nine bytes, its anchor. Wherever an anchor occurs, one of
// its four 6-byte n-grams starts at a multiple of four, so only every fourth offset is looked up.
class PhraseSearch {
 public:
  static constexpr size_t k_min_phrase_size = 9;

  // `phrases` are in lower case, at least `k_min_phrase_size` bytes long, and outlive this object.
  explicit PhraseSearch(std::vector<std::string_view> phrases);

  // An offset inside the first possible match in unnormalised `text` at or after `start`, or npos.
  [[nodiscard]] size_t find_possible_match(std::string_view text, size_t start) const;
  // The indices of the phrases that occur in `text`, which is in lower case.
  [[nodiscard]] std::vector<size_t> find_all(std::string_view text) const;

 private:
  static constexpr size_t k_filter_bits = 19;

  struct Ngram {
    uint64_t bytes;
    uint32_t phrase_index;
    uint16_t anchor_offset;  // in the phrase
    uint16_t offset_in_anchor;
  };

  [[nodiscard]] size_t find_next_candidate(std::string_view text, size_t position) const;
  template <typename Visit>
  size_t visit_anchors(std::string_view text, size_t start, const Visit& visit) const;

  std::vector<std::string_view> phrases_;
  std::vector<Ngram> ngrams_;  // sorted
  std::vector<uint8_t> filter_;
};

}  // namespace cuvet
