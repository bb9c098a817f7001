#pragma once

#include <format>
#include <string>

namespace cuvet {

std::string vformat_string(std::string_view format, std::format_args values);

// Equivalent to std::format, but instantiated once: direct calls more than double each file's
// compile time.
template <typename... Values>
std::string format_string(std::format_string<const Values&...> format, const Values&... values) {
  return vformat_string(format.get(), std::make_format_args(values...));
}

}  // namespace cuvet
