#include "support/text.hpp"

#include <fnmatch.h>

#include <array>
#include <bit>
#include <charconv>
#include <numeric>
#include <ranges>

#include "support/format.hpp"

namespace cuvet {
namespace {

// Returns the byte length of the first UTF-8 character of `text`, or 0 if it is invalid or unsafe
// to send to a terminal.
size_t get_printable_length(std::string_view text) {
  const auto lead_byte = static_cast<uint8_t>(text[0]);
  if (lead_byte < 0x80) return lead_byte >= 0x20 && lead_byte != 0x7f ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead_byte));
  if (length < 2 || length > 4 || text.size() < length) return 0;
  uint32_t code_point = lead_byte & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code_point = (code_point << 6) | (next & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> k_min_code_points{0, 0, 0xa0, 0x800, 0x10000};  // 0xa0: past C1
  const bool reorders_text = (code_point >= 0x2028 && code_point <= 0x202e) ||
                             (code_point >= 0x2066 && code_point <= 0x2069);
  const bool is_valid = code_point >= k_min_code_points.at(length) && code_point <= 0x10ffff &&
                        (code_point >> 11) != 0x1b;
  return is_valid && !reorders_text ? length : 0;
}

}  // namespace

std::string_view trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string to_lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string to_uppercase(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string replaced;
  size_t start = 0;
  for (size_t offset = 0; (offset = text.find(from, start)) != std::string::npos;
       start = offset + from.size()) {
    replaced.append(text, start, offset - start).append(to);
  }
  return start == 0 ? std::move(text) : replaced.append(text, start);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (true) {
    const size_t end =
        separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_tokens(std::string_view text, std::string_view separators) {
  auto tokens = split(text, separators);
  std::erase(tokens, "");
  return tokens;
}

// Counts in blocks of under 256 bytes with an 8-bit counter, so that the compiler vectorises the
// loop.
uint64_t count_lines(std::string_view text) {
  constexpr size_t k_count_block_size = 224;
  uint64_t line_count = 0;
  for (; text.size() >= k_count_block_size; text.remove_prefix(k_count_block_size)) {
    uint8_t count = 0;
    for (size_t i = 0; i < k_count_block_size; ++i) count += static_cast<uint8_t>(text[i] == '\n');
    line_count += count;
  }
  return line_count + std::ranges::count(text, '\n');
}

int64_t parse_integer(std::string_view text, int base) {
  text = trim(text);
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string_view get_line_value(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, "\n")) {
    if (line.starts_with(key)) return trim(line.substr(key.size()));
  }
  return {};
}

std::string join(const Strings& items, std::string_view separator) {
  return items | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::string format_list(const Strings& items, size_t max_count, std::string_view conjunction) {
  if (items.size() < 2) return join(items, "");
  const size_t leading_count = std::min(items.size(), max_count) - 1;
  const std::string last_item = items.size() > max_count
                                    ? format_string("{} more", items.size() - leading_count)
                                    : items.back();
  const Strings leading_items(items.begin(), items.begin() + static_cast<ptrdiff_t>(leading_count));
  return format_string("{} {} {}", join(leading_items, ", "), conjunction, last_item);
}

std::string format_count(uint64_t count, std::string_view noun) {
  return format_string("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_byte_size(uint64_t bytes) {
  if (bytes < 1024) return format_string("{} B", bytes);
  constexpr std::array k_units{"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit_index = 0;
  for (; value >= 1024 && unit_index + 1 < k_units.size(); ++unit_index) value /= 1024;
  return format_string("{:.{}f} {}", value, value < 10 ? 1 : 0, k_units.at(unit_index));
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_PATHNAME) == 0;
}

bool matches_any_glob(const Strings& patterns, const std::string& text) {
  return std::ranges::any_of(patterns,
                             [&](const auto& pattern) { return matches_glob(pattern, text); });
}

bool contains_token(std::string_view list, std::string_view token) {
  if (token.empty() || token.contains(' ')) return false;
  for (size_t start = list.find(token); start != std::string_view::npos;
       start = list.find(token, start + 1)) {
    const size_t end = start + token.size();
    if ((start == 0 || list[start - 1] == ' ') && (end == list.size() || list[end] == ' ')) {
      return true;
    }
  }
  return false;
}

std::string shell_quote(std::string_view text) {
  const auto is_safe_character = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("_-+=:,./@").contains(c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_safe_character)) return std::string(text);
  if (escape_unprintable(text) == text) {
    return "'" + replace_all(std::string(text), "'", "'\\''") + "'";
  }
  const std::string escaped = replace_all(replace_all(std::string(text), "\\", "\\\\"), "'", "\\'");
  return "$'" + escape_unprintable(escaped) + "'";
}

std::string shell_join(const Strings& arguments) {
  Strings quoted_arguments;
  for (const std::string& argument : arguments) quoted_arguments.push_back(shell_quote(argument));
  return join(quoted_arguments, " ");
}

std::string escape_unprintable(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = get_printable_length(text);
    if (length == 0) {
      escaped += format_string("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else {
      escaped += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= b.size(); ++i) {
      const size_t substitution_cost = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({substitution_cost, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

Strings find_similar_names(std::string_view input, const Strings& candidates, size_t max_count) {
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const size_t distance = candidate.contains(input) ? 1 : compute_edit_distance(input, candidate);
    if (distance <= 1 + input.size() / 3) ranked.emplace_back(distance, candidate);
  }
  std::ranges::sort(ranked);
  Strings names;
  for (const auto& [distance, name] : ranked) {
    if (names.size() < max_count) append_unique(names, name);
  }
  return names;
}

}  // namespace cuvet
