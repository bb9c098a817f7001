#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

using Strings = std::vector<std::string>;

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::ranges::contains(range, value);
}

template <typename Value>
void append_unique(std::vector<Value>& values, const std::type_identity_t<Value>& value) {
  if (!contains(values, value)) values.push_back(value);
}

// Returns a pointer to the value for `key`, or null.
template <typename Map, typename Key>
auto find_map_value(Map& map, const Key& key) -> decltype(&map.begin()->second) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// Whether `token` is one of the space-separated tokens of `list`.
bool contains_token(std::string_view list, std::string_view token);

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string to_lowercase(std::string_view text);
std::string to_uppercase(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Splits at each of the separator characters, keeping empty pieces. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// Like `split`, but drops empty pieces.
std::vector<std::string_view> split_tokens(std::string_view text,
                                           std::string_view separators = " ");

uint64_t count_lines(std::string_view text);

// Parses the integer at the start of `text`, ignoring whitespace. Returns 0 if there is none.
int64_t parse_integer(std::string_view text, int base = 10);
// Returns the trimmed remainder of the first line of `text` that starts with `key`, or an empty
// view.
std::string_view get_line_value(std::string_view text, std::string_view key);

std::string join(const Strings& items, std::string_view separator);
// Returns "a, b and c", or "a, b and 7 more" for more than `max_count` items.
std::string format_list(const Strings& items, size_t max_count = 6,
                        std::string_view conjunction = "and");
// "1 module", "2 modules".
std::string format_count(uint64_t count, std::string_view noun);
std::string format_byte_size(uint64_t bytes);

// Matches with fnmatch(); `*` does not match a slash.
bool matches_glob(const std::string& pattern, const std::string& text);
bool matches_any_glob(const Strings& patterns, const std::string& text);

// Quotes `text` as a single POSIX shell argument.
std::string shell_quote(std::string_view text);
std::string shell_join(const Strings& arguments);
// Replaces control characters and invalid UTF-8 bytes with \xNN, so that a terminal does not
// interpret them.
std::string escape_unprintable(std::string_view text);
// Returns up to `max_count` of `candidates` that `input` may be a misspelling of, sorted by edit
// distance.
Strings find_similar_names(std::string_view input, const Strings& candidates, size_t max_count = 3);
size_t compute_edit_distance(std::string_view a, std::string_view b);

}  // namespace cuvet
