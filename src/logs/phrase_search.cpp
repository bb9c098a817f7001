#include "logs/phrase_search.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "support/text.hpp"

namespace cuvet {
namespace {

constexpr size_t k_ngram_stride = 4;
constexpr size_t k_ngram_size = 6;
constexpr char k_lowercase_bit = 0x20;

// The six bytes at `data`, case-folded. Eight bytes must be readable.
inline uint64_t load_ngram(const char* data) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, data, sizeof bytes);
  return (bytes | 0x2020202020202020) << 16;
}

uint64_t load_ngram_bounded(std::string_view text) {
  std::array<char, sizeof(uint64_t)> bytes{};
  text.copy(bytes.data(), k_ngram_size);
  return load_ngram(bytes.data());
}

inline uint64_t hash_ngram(uint64_t ngram, size_t bits) {
  return ngram * 0x9e3779b97f4a7c15 >> (64 - bits);
}

// One bit of a filter byte, which rejects most hash collisions.
uint8_t compute_filter_mask(uint64_t ngram) {
  return 1 << hash_ngram(ngram, 32) % 8;
}

// For each byte value, its rank by frequency in logs. Spaces vary between programs, and common log
// text would cause false candidates.
constexpr auto k_byte_rarities = [] {
  constexpr std::string_view k_by_frequency = "  e0ta1o.irn2s:-lc/d3";
  std::array<uint8_t, 256> rarities{};
  for (size_t byte = 0; byte < rarities.size(); ++byte) {
    rarities[byte] = std::min(k_by_frequency.find(static_cast<char>(byte)), k_by_frequency.size());
  }
  return rarities;
}();

// The offset of the rarest `k_min_phrase_size` bytes of `phrase`.
size_t find_rarest_anchor(std::string_view phrase) {
  const auto get_rarity = [&](size_t offset) {
    return k_byte_rarities[static_cast<uint8_t>(phrase[offset])];
  };
  size_t best_offset = 0;
  size_t best_rarity = 0;
  size_t rarity = 0;  // of the window that ends at `end`
  for (size_t end = 1; end <= phrase.size(); ++end) {
    rarity += get_rarity(end - 1);
    if (end < PhraseSearch::k_min_phrase_size) continue;
    const size_t start = end - PhraseSearch::k_min_phrase_size;
    if (rarity > best_rarity) std::tie(best_offset, best_rarity) = std::pair(start, rarity);
    rarity -= get_rarity(start);
  }
  return best_offset;
}

bool equals_folded(char a, char b) {
  return (a | k_lowercase_bit) == (b | k_lowercase_bit);
}

// Whether `raw`, read outwards from an anchor, matches `phrase` up to the first escape, newline or
// repeated space. The rest can be compared only after normalisation.
template <typename RawRange, typename PhraseRange>
bool may_match_phrase(const RawRange& raw, const PhraseRange& phrase, bool is_backwards) {
  const auto [raw_mismatch, phrase_mismatch] = std::ranges::mismatch(raw, phrase, equals_folded);
  if (raw_mismatch == raw.end() || phrase_mismatch == phrase.end()) return true;
  const bool is_repeated_space =
      *raw_mismatch == ' ' && (raw_mismatch == raw.begin() || *std::prev(raw_mismatch) == ' ');
  const auto needs_normalization = [](char c) { return c < ' ' || c > '~' || c == '\\'; };
  // When reading backwards, a colour code starts with its final letter.
  const auto lookahead_size = std::min<ptrdiff_t>(is_backwards ? 12 : 1, raw.end() - raw_mismatch);
  return is_repeated_space || std::string_view("\"'`").contains(*raw_mismatch) ||
         std::any_of(raw_mismatch, raw_mismatch + lookahead_size, needs_normalization);
}

}  // namespace

PhraseSearch::PhraseSearch(std::vector<std::string_view> phrases)
    : phrases_(std::move(phrases)), filter_(size_t{1} << k_filter_bits) {
  for (uint32_t index = 0; index < phrases_.size(); ++index) {
    const auto anchor = static_cast<uint16_t>(find_rarest_anchor(phrases_[index]));
    for (uint16_t offset = 0; offset < k_ngram_stride; ++offset) {
      const uint64_t ngram = load_ngram_bounded(phrases_[index].substr(anchor + offset));
      ngrams_.push_back({ngram, index, anchor, offset});
      filter_[hash_ngram(ngram, k_filter_bits)] |= compute_filter_mask(ngram);
    }
  }
  std::ranges::sort(ngrams_, {}, &Ngram::bytes);
}

// The next offset from `position` that passes the filter, or one too near the end of `text` to
// test.
size_t PhraseSearch::find_next_candidate(std::string_view text, size_t position) const {
  const auto probe_filter = [bytes = text.data(), filter = filter_.data()](size_t offset) {
    return filter[hash_ngram(load_ngram(bytes + offset), k_filter_bits)];
  };
  // One branch for four offsets.
  while (position + 5 * k_ngram_stride <= text.size() &&
         (probe_filter(position) | probe_filter(position + k_ngram_stride) |
          probe_filter(position + 2 * k_ngram_stride) |
          probe_filter(position + 3 * k_ngram_stride)) == 0) {
    position += 4 * k_ngram_stride;
  }
  while (position + 2 * k_ngram_stride <= text.size() && probe_filter(position) == 0) {
    position += k_ngram_stride;
  }
  return position;
}

// Returns the first offset where `visit(ngram, anchor offset in text)` is true, or npos.
template <typename Visit>
size_t PhraseSearch::visit_anchors(std::string_view text, size_t start, const Visit& visit) const {
  for (size_t position = start;
       (position = find_next_candidate(text, position)) + k_ngram_size <= text.size();
       position += k_ngram_stride) {
    const uint64_t bytes = load_ngram_bounded(text.substr(position));
    if ((filter_[hash_ngram(bytes, k_filter_bits)] & compute_filter_mask(bytes)) == 0) continue;
    for (const Ngram& ngram : std::ranges::equal_range(ngrams_, bytes, {}, &Ngram::bytes)) {
      if (position >= ngram.offset_in_anchor &&
          std::ranges::equal(
              text.substr(position - ngram.offset_in_anchor, k_min_phrase_size),
              phrases_[ngram.phrase_index].substr(ngram.anchor_offset, k_min_phrase_size),
              equals_folded) &&
          visit(ngram, position - ngram.offset_in_anchor)) {
        return position;
      }
    }
  }
  return std::string_view::npos;
}

size_t PhraseSearch::find_possible_match(std::string_view text, size_t start) const {
  return visit_anchors(text, start, [&](const Ngram& ngram, size_t anchor) {
    const std::string_view phrase = phrases_[ngram.phrase_index];
    return may_match_phrase(text.substr(anchor), phrase.substr(ngram.anchor_offset), false) &&
           may_match_phrase(std::views::reverse(text.substr(0, anchor)),
                            std::views::reverse(phrase.substr(0, ngram.anchor_offset)), true);
  });
}

std::vector<size_t> PhraseSearch::find_all(std::string_view text) const {
  std::vector<size_t> phrase_indices;
  visit_anchors(text, 0, [&](const Ngram& ngram, size_t anchor) {
    if (anchor >= ngram.anchor_offset &&
        text.substr(anchor - ngram.anchor_offset).starts_with(phrases_[ngram.phrase_index])) {
      phrase_indices.push_back(ngram.phrase_index);
    }
    return false;
  });
  return phrase_indices;
}

}  // namespace cuvet
