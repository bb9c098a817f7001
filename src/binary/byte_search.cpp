#include "binary/byte_search.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

// The compiler vectorises one scalar loop per instruction set, and the C library selects a clone at
// start-up. Every aarch64 processor has NEON, so no clones are needed there.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#if __GNUC__ >= 12
#define CUVET_VECTOR_CLONES [[gnu::target_clones("arch=x86-64-v4", "avx2", "default")]]
#else
#define CUVET_VECTOR_CLONES [[gnu::target_clones("avx2", "default")]]
#endif
#else
#define CUVET_VECTOR_CLONES
#endif

namespace cuvet {
namespace {

constexpr size_t k_search_block_size = 512;
constexpr size_t k_second_probe_offset = 3;

using ProbeBytes = std::array<char, ByteSearch::k_max_needle_count>;
using MismatchScores = std::array<uint8_t, k_search_block_size>;

// Returns 0 if a needle could start at `position`. XOR and minimum vectorise better than
// comparisons.
inline uint8_t compute_mismatch(const char* position, const ProbeBytes& first_bytes,
                                const ProbeBytes& second_bytes) {
  uint8_t min_score = UINT8_MAX;
  for (size_t needle = 0; needle < first_bytes.size(); ++needle) {
    min_score = std::min(
        min_score, static_cast<uint8_t>((position[0] ^ first_bytes[needle]) |
                                        (position[k_second_probe_offset] ^ second_bytes[needle])));
  }
  return min_score;
}

// Returns the offset of the first block in [`block_offset`, `end`) where a needle could start, or
// `end`. Zeros in `scores` mark the candidate positions in that block.
CUVET_VECTOR_CLONES
size_t skip_blocks(std::string_view bytes, size_t block_offset, size_t end, ProbeBytes first_bytes,
                   ProbeBytes second_bytes, uint8_t* __restrict scores) {
  for (; block_offset < end; block_offset += k_search_block_size) {
    uint8_t min_score = UINT8_MAX;
    for (size_t i = 0; i < k_search_block_size; ++i) {
      min_score = std::min(min_score,
                           compute_mismatch(&bytes[block_offset + i], first_bytes, second_bytes));
    }
    if (min_score != 0) continue;
    for (size_t i = 0; i < k_search_block_size; ++i) {
      scores[i] = compute_mismatch(&bytes[block_offset + i], first_bytes, second_bytes);
    }
    break;
  }
  return block_offset;
}

}  // namespace

ByteSearch::ByteSearch(std::initializer_list<std::string_view> needles) {
  needles_.fill(*needles.begin());
  std::ranges::copy(needles, needles_.begin());
}

ByteSearch::Match ByteSearch::find(std::string_view bytes) const {
  ProbeBytes first_bytes{};
  ProbeBytes second_bytes{};
  std::ranges::transform(needles_, first_bytes.begin(), [](auto needle) { return needle[0]; });
  std::ranges::transform(needles_, second_bytes.begin(),
                         [](auto needle) { return needle[k_second_probe_offset]; });
  const auto find_match_at = [&](size_t offset) -> Match {
    for (const std::string_view needle : needles_) {
      if (bytes[offset] == needle[0] && bytes.substr(offset).starts_with(needle)) {
        return {offset, needle};
      }
    }
    return {};
  };

  const size_t start_count = bytes.size() - std::min(bytes.size(), k_second_probe_offset);
  const size_t blocks_end = start_count - start_count % k_search_block_size;
  MismatchScores scores{};
  for (size_t block_offset = 0;; block_offset += k_search_block_size) {
    block_offset =
        skip_blocks(bytes, block_offset, blocks_end, first_bytes, second_bytes, scores.data());
    if (block_offset >= blocks_end) break;
    const std::string_view score_bytes(reinterpret_cast<const char*>(scores.data()), scores.size());
    for (size_t i = score_bytes.find('\0'); i != std::string_view::npos;
         i = score_bytes.find('\0', i + 1)) {
      if (const Match match = find_match_at(block_offset + i)) return match;
    }
  }
  for (size_t offset = blocks_end; offset < start_count; ++offset) {
    if (const Match match = find_match_at(offset)) return match;
  }
  return {};
}

}  // namespace cuvet
