#include "logs/lines.hpp"

#include <nlohmann/json.hpp>

#include <array>

#include "support/regex.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

constexpr size_t k_max_line_size = 4096;
constexpr size_t k_line_overlap_size = 256;

// The size of a leading `ESC [ ... letter` or `ESC ] ... BEL` sequence, or 0. In pasted text, the
// ESC can be missing or written as a literal such as \033.
size_t measure_escape_sequence(std::string_view text) {
  size_t start = 0;
  for (const std::string_view escape :
       {"\x1b", "^[", "\\x1b", "\\033", "\\u001b", "#033", "\xef\xbf\xbd", "\xe2\x90\x9b"}) {
    if (text.starts_with(escape[0]) && text.starts_with(escape)) start = escape.size();
  }
  const std::string_view rest = text.substr(start);
  if (start != 0 && rest.starts_with(']')) {
    return std::min(text.find_first_of("\a\\", start), text.size() - 1) + 1;
  }
  const size_t end =
      rest.starts_with('[') ? rest.find_first_not_of("0123456789;?", 1) : std::string_view::npos;
  if (end == std::string_view::npos) return 0;
  return (start == 0 ? rest[end] == 'm' && end > 1 && is_digit(rest[1]) : is_letter(rest[end]))
             ? start + end + 1
             : 0;
}

// The ASCII equivalent of the first character of `text`, and its encoded size in bytes.
std::pair<char, size_t> normalize_character(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, char>, 11> k_replacements{{{"‘", '\''},
                                                                              {"’", '\''},
                                                                              {"“", '"'},
                                                                              {"”", '"'},
                                                                              {"\u00a0", ' '},
                                                                              {"│", ' '},
                                                                              {"–", '-'},
                                                                              {"&quot;", '"'},
                                                                              {"&#39;", '\''},
                                                                              {"&gt;", '>'},
                                                                              {"&lt;", '<'}}};
  const char first = text[0];
  if ((first & 0x80) != 0 || first == '&') {
    for (const auto& [encoded, replacement] : k_replacements) {
      if (first == encoded[0] && text.starts_with(encoded)) return {replacement, encoded.size()};
    }
  }
  return {first == '\t' ? ' ' : first, 1};
}

// The size of the longest prefix of `text` that has no leading or repeated spaces, and nothing that
// can start an escape, an entity or a multi-byte character.
size_t measure_plain_prefix(std::string_view text) {
  static constexpr auto k_is_plain = [] {
    std::array<bool, 256> table{};
    for (char c = '!'; c <= '~'; ++c) table.at(c) = !std::string_view("^\\#[&").contains(c);
    return table;
  }();
  const auto is_plain = [&](size_t index) { return k_is_plain[static_cast<uint8_t>(text[index])]; };
  size_t size = 0;
  while (size < text.size() &&
         (is_plain(size) || (text[size] == ' ' && size > 0 && is_plain(size - 1)))) {
    ++size;
  }
  return size;
}

LogLine normalize_line(std::string_view raw, uint64_t line_number) {
  static const Regex k_prefixes(
      R"(^(?:(?:\d{4}-\d\d-\d\dT[\d:.,+-]+Z?(?: std(?:out|err) [FP])?)"  // Kubernetes and CI
      R"(|[A-Z][a-z]{2} \d+ \d\d:\d\d:\d\d \S+ \S+:|\[[^\]]{1,80}\]:?|\([^()]* pid=[^()]*\))"  // journald,
                                                                                               // ranks
      R"(|#\d+ \d+\.\d+|\d+:|[a-z][\w.-]*\d[\w.-]*(?::| \|)|>+|\S*[$%]|\S+@\S+#) ?)*)");  // Docker,
                                                                                          // srun,
                                                                                          // prompts
  LogLine line{.number = line_number};
  line.text.reserve(raw.size());
  while (!raw.empty()) {
    if (const size_t plain_size = measure_plain_prefix(raw); plain_size > 0) {
      line.text += raw.substr(0, plain_size);
      line.display_width += plain_size;
      raw.remove_prefix(plain_size);
      continue;
    }
    const bool may_escape = !is_letter(raw[0]) && !is_digit(raw[0]) && raw[0] != ' ';
    const size_t escape_size = may_escape ? measure_escape_sequence(raw) : 0;
    const auto [c, size] = normalize_character(raw);
    raw.remove_prefix(escape_size == 0 ? size : escape_size);
    if (escape_size != 0 || static_cast<uint8_t>(c) < ' ') continue;
    ++line.display_width;
    if (c != ' ' || (!line.text.empty() && line.text.back() != ' ')) line.text += c;
  }
  if (line.text.ends_with(' ')) line.text.pop_back();
  line.message_offset = k_prefixes.find_capture(line.text).size();
  return line;
}

// Parses a structured log record or a line of notebook output. Returns false if `raw` is neither.
bool add_json_lines(std::string_view raw, uint64_t line_number, std::vector<LogLine>& lines) {
  constexpr int k_max_json_depth = 32;
  const std::string_view text = trim(raw, " \t\r,");
  if (!(text.starts_with("{\"") && text.ends_with('}')) &&
      !(text.starts_with('"') && text.ends_with('"'))) {
    return false;
  }
  Strings values;
  const auto collect_string = [&](int depth, nlohmann::json::parse_event_t event,
                                  const nlohmann::json& value) {
    if (event == nlohmann::json::parse_event_t::value && value.is_string()) values.push_back(value);
    return depth < k_max_json_depth;
  };
  if (nlohmann::json::parse(text, collect_string, false).is_discarded()) return false;
  for (const std::string& value : values) {
    for (const std::string_view part : split_tokens(value, "\r\n")) {
      lines.push_back(normalize_line(part.substr(0, k_max_line_size), line_number));
    }
  }
  return true;
}

bool may_be_continuation(const LogLine& line, const LogLine& next) {
  static const Regex k_record_start(
      R"(^(?:[|+$#=*`]|- |\d{4}[-/]\d\d|(?-i:[IWEF]\d{4} |File "|Traceback |[\w.]+(?:Error|Exception): )))");
  constexpr size_t k_compared_prefix_size = 4;
  return next.number == line.number + 1 && !next.text.empty() && !line.text.starts_with('|') &&
         line.text.compare(0, k_compared_prefix_size, next.text, 0, k_compared_prefix_size) != 0 &&
         !k_record_start.has_match(next.text);
}

// Joins wrapped lines. A terminal wraps at its exact width, and an editor at a word boundary.
std::vector<LogLine> unwrap_lines(std::vector<LogLine> lines,
                                  const std::vector<std::string_view>& raw_lines,
                                  uint64_t first_line_number) {
  constexpr size_t k_min_wrap_width = 60;
  constexpr size_t k_max_wrap_width = 200;
  size_t wrap_width = 0;
  for (const LogLine& line : lines) wrap_width = std::max(wrap_width, line.display_width);
  if (wrap_width < k_min_wrap_width || wrap_width > k_max_wrap_width) return lines;
  std::vector<bool> is_wrapped(lines.size());
  size_t full_width_count = 0;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    const size_t next_word_size = std::min(lines[i + 1].text.find(' '), lines[i + 1].text.size());
    is_wrapped[i] = lines[i].display_width + 1 + next_word_size > wrap_width &&
                    may_be_continuation(lines[i], lines[i + 1]);
    if (is_wrapped[i] && lines[i].display_width == wrap_width) ++full_width_count;
  }
  const bool is_terminal_wrap =
      full_width_count >= 2 || (full_width_count == 1 && wrap_width % 20 == 0);
  if (!is_terminal_wrap && std::ranges::count(is_wrapped, true) < 2 && wrap_width > 80) {
    return lines;
  }

  std::vector<LogLine> joined_lines;
  std::vector<LogLine> continuation_lines;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i == 0 || !is_wrapped[i - 1] || joined_lines.back().text.size() > k_max_line_size) {
      joined_lines.push_back(lines[i]);
      continue;
    }
    const size_t row = lines[i].number - first_line_number;
    const bool is_split_word =
        is_terminal_wrap && lines[i - 1].display_width == wrap_width &&
        !trim(raw_lines[row - 1], "\r").ends_with(' ') && !raw_lines[row].starts_with(' ') &&
        full_width_count * 2 > static_cast<size_t>(std::ranges::count(is_wrapped, true));
    joined_lines.back().text += (is_split_word ? "" : " ") + lines[i].text;
    if (!is_split_word) continuation_lines.emplace_back(lines[i]).is_facts_only = true;
  }
  joined_lines.append_range(continuation_lines);
  return joined_lines;
}

// Prefixes a value with its label from an earlier line: "### Driver version" and "535.104", or
// pip's "Name: torch" and "Version: 2.4.0".
void join_form_fields(std::vector<LogLine>& lines) {
  constexpr size_t k_max_field_size = 48;
  const LogLine* label_line = nullptr;
  for (LogLine& line : lines) {
    const std::string_view message = line.get_message();
    if (message.empty() || message.starts_with("```")) continue;
    const bool is_label = message.size() < k_max_field_size &&
                          (message.starts_with("## ") || message.starts_with("### ") ||
                           message.starts_with("Name: "));
    const bool is_value = label_line != nullptr &&
                          (is_digit(message[0]) || message.starts_with("Version: ")) &&
                          message.size() < k_max_field_size;
    if (is_value) {
      line.text.insert(line.message_offset,
                       std::string(trim(label_line->get_message(), "# ")) + ": ");
    }
    label_line = is_label ? &line : nullptr;
  }
}

}  // namespace

void add_normalized_lines(std::string_view raw, uint64_t line_number, std::vector<LogLine>& lines) {
  if (add_json_lines(raw, line_number, lines)) return;
  for (std::string_view part : split_tokens(raw, "\r")) {
    for (; part.size() > k_max_line_size;
         part.remove_prefix(k_max_line_size - k_line_overlap_size)) {
      lines.push_back(normalize_line(part.substr(0, k_max_line_size), line_number));
    }
    lines.push_back(normalize_line(part, line_number));
  }
}

std::vector<LogLine> normalize_lines(std::string_view text, uint64_t first_line_number) {
  std::vector<LogLine> lines;
  const std::vector<std::string_view> raw_lines = split(text, "\n");
  for (size_t row = 0; row < raw_lines.size(); ++row) {
    add_normalized_lines(raw_lines[row], first_line_number + row, lines);
  }
  lines = unwrap_lines(std::move(lines), raw_lines, first_line_number);
  join_form_fields(lines);
  return lines;
}

}  // namespace cuvet
