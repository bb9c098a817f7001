#pragma once

#include <span>

#include "data/tables.hpp"
#include "facts/arch.hpp"
#include "support/text.hpp"

// Converts the values of the rows that tools/compile_data generates to owning types.
namespace cuvet {

inline Strings copy_strings(std::span<const std::string_view> views) {
  return {views.begin(), views.end()};
}

// Splits `text` at spaces.
inline Strings copy_tokens(std::string_view text) {
  return copy_strings(split_tokens(text));
}

// Returns the zero `Arch` for the empty `text` of an absent key.
inline Arch parse_row_arch(std::string_view text) {
  return Arch::parse(text).value_or(Arch{});
}

template <typename Row, typename Convert>
auto convert_rows(std::span<const Row> rows, Convert convert) {
  std::vector<std::invoke_result_t<Convert, const Row&>> values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(convert(row));
  return values;
}

}  // namespace cuvet
