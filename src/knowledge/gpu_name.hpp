#pragma once

#include <string_view>

#include "support/text.hpp"

namespace cuvet {

// A GPU name reduced to the tokens that distinguish products, ignoring case, spacing and token
// order.
class GpuName {
 public:
  static constexpr size_t k_no_match_cost = 1000;
  static constexpr size_t k_max_suggestion_distance = 3;

  explicit GpuName(std::string_view text);

  // The cost of matching this query to `product`: 0 is best, and `k_no_match_cost` is no match.
  [[nodiscard]] size_t compute_match_cost(const GpuName& product) const;
  // The edit distance from this query to `product`, for suggestions.
  [[nodiscard]] size_t compute_distance(const GpuName& product) const;

 private:
  void add_token(std::string_view token);

  Strings brand_tokens_;  // "rtx", "quadro": optional in a query
  Strings model_tokens_;  // "3080", "ti", "a100"
};

}  // namespace cuvet
