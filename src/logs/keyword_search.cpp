#include "logs/keyword_search.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <bit>
#include <ranges>
#include <span>

namespace cuvet {
namespace {

char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// The nibble values that a bucket allows at each byte of the prefix, as bit masks.
struct NibbleSets {
  std::array<uint16_t, KeywordSearch::k_prefix_size> low{};
  std::array<uint16_t, KeywordSearch::k_prefix_size> high{};
};

NibbleSets add_keyword(NibbleSets sets, const std::string& keyword) {
  for (size_t offset = 0; offset < KeywordSearch::k_prefix_size; ++offset) {
    if (offset >= keyword.size()) sets.low.at(offset) = sets.high.at(offset) = UINT16_MAX;
    for (const char c : offset < keyword.size()
                            ? keyword.substr(offset, 1) + to_uppercase(keyword.substr(offset, 1))
                            : "") {
      sets.low.at(offset) |= 1U << (static_cast<uint8_t>(c) % 16);
      sets.high.at(offset) |= 1U << (static_cast<uint8_t>(c) / 16);
    }
  }
  return sets;
}

// The share of a log's positions that pass `sets`, if its bytes were independent.
double estimate_pass_rate(const NibbleSets& sets) {
  // Each byte is listed about once for each percent of a log that it makes up.
  constexpr std::string_view k_typical_bytes =
      "            "
      "eeeeeeetttttaaaaoooorrrrsssssnnnniiiilllccmmdppuughfbvwykxz000000111222334455667789...::,-_/"
      "=|[]";
  double rate = 1;
  for (size_t offset = 0; offset < KeywordSearch::k_prefix_size; ++offset) {
    const auto passes_filter = [&](char c) {
      return ((sets.low.at(offset) >> (c % 16)) & (sets.high.at(offset) >> (c / 16)) & 1) != 0;
    };
    rate *= (0.2 + static_cast<double>(std::ranges::count_if(k_typical_bytes, passes_filter))) /
            k_typical_bytes.size();
  }
  return rate;
}

// Returns the bucket of each keyword. Each in turn moves to the bucket where it adds the fewest
// false candidates, which matter more than anything else to the speed of the search.
std::vector<size_t> assign_buckets(const Strings& keywords, size_t bucket_count) {
  constexpr size_t k_round_count = 3;
  std::vector<size_t> buckets(keywords.size(), bucket_count);
  for (size_t step = 0; step < k_round_count * keywords.size(); ++step) {
    const size_t keyword_index = step % keywords.size();
    buckets[keyword_index] = bucket_count;
    std::vector<NibbleSets> sets(bucket_count + 1);
    for (size_t index = 0; index < keywords.size(); ++index) {
      sets[buckets[index]] = add_keyword(sets[buckets[index]], keywords[index]);
    }
    std::vector<double> costs;
    for (const NibbleSets& others : std::span(sets).first(bucket_count)) {
      costs.push_back(estimate_pass_rate(add_keyword(others, keywords[keyword_index])) -
                      estimate_pass_rate(others));
    }
    buckets[keyword_index] = std::ranges::min_element(costs) - costs.begin();
  }
  return buckets;
}

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics)
constexpr size_t k_block_size = sizeof(__m256i);

[[gnu::target("avx2")]] inline __m256i look_up_nibbles(const std::array<uint8_t, 16>& table,
                                                       __m256i nibbles) {
  const __m128i row = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table.data()));
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(row), nibbles);
}

// Advances `position` to the first block with candidates, and returns their bit mask. Returns 0
// when less than a block is left.
[[gnu::target("avx2")]] uint32_t find_candidates(std::string_view text,
                                                 const KeywordSearch::NibbleTables& tables,
                                                 size_t& position) {
  const __m256i low_bits = _mm256_set1_epi8(0x0f);
  size_t block = position;
  uint32_t candidates = 0;
  for (; block + k_block_size + KeywordSearch::k_prefix_size <= text.size();
       block += k_block_size) {
    __m256i buckets = _mm256_set1_epi8(-1);
#pragma GCC unroll 5
    for (size_t offset = 0; offset < KeywordSearch::k_prefix_size; ++offset) {
      const __m256i bytes =
          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&text[block + offset]));
      buckets &= look_up_nibbles(tables[2 * offset], bytes & low_bits) &
                 look_up_nibbles(tables[2 * offset + 1], _mm256_srli_epi16(bytes, 4) & low_bits);
    }
    candidates = ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(buckets, _mm256_setzero_si256()));
    if (candidates != 0) break;
  }
  position = block;
  return candidates;
}
// NOLINTEND(portability-simd-intrinsics)
#endif

}  // namespace

KeywordSearch::KeywordSearch(const Strings& keywords) {
  for (const auto& [keyword, bucket] :
       std::views::zip(keywords, assign_buckets(keywords, buckets_.size()))) {
    buckets_.at(bucket).push_back(keyword);
    for (size_t offset = 0; offset < k_prefix_size; ++offset) {
      for (size_t byte = 0; byte < 256; ++byte) {
        if (offset < keyword.size() && to_lower(static_cast<char>(byte)) != keyword[offset]) {
          continue;
        }
        byte_tables_.at(offset).at(byte) |= 1U << bucket;
        nibble_tables_.at(2 * offset).at(byte % 16) |= 1U << bucket;
        nibble_tables_.at(2 * offset + 1).at(byte / 16) |= 1U << bucket;
      }
    }
  }
}

bool KeywordSearch::starts_with_keyword(std::string_view text) const {
  unsigned buckets = UINT8_MAX;
  for (size_t offset = 0; offset < std::min(k_prefix_size, text.size()); ++offset) {
    buckets &= byte_tables_[offset][static_cast<uint8_t>(text[offset])];
  }
  for (; buckets != 0; buckets &= buckets - 1) {
    for (const std::string& keyword : buckets_[std::countr_zero(buckets)]) {
      if (std::ranges::equal(text.substr(0, keyword.size()), keyword, {}, to_lower)) return true;
    }
  }
  return false;
}

size_t KeywordSearch::find(std::string_view text, size_t start) const {
  size_t position = start;
#ifdef __x86_64__
  while (__builtin_cpu_supports("avx2")) {
    uint32_t candidates = find_candidates(text, nibble_tables_, position);
    if (candidates == 0) break;
    for (; candidates != 0; candidates &= candidates - 1) {
      const size_t candidate = position + std::countr_zero(candidates);
      if (starts_with_keyword(text.substr(candidate))) return candidate;
    }
    position += k_block_size;
  }
#endif
  for (; position < text.size(); ++position) {
    if (starts_with_keyword(text.substr(position))) return position;
  }
  return std::string_view::npos;
}

}  // namespace cuvet
