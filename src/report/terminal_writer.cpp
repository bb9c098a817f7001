#include "report/terminal_writer.hpp"

#include <array>
#include <ranges>
#include <utility>

#include "support/secrets.hpp"

namespace cuvet {
namespace {

size_t count_display_columns(std::string_view text) {
  return std::ranges::count_if(escape_unprintable(text), [](char c) { return (c & 0xc0) != 0x80; });
}

std::string_view get_escape_sequence(TextStyle style) {
  constexpr std::array k_escapes{"",           "\x1b[1m",    "\x1b[2m",   "\x1b[1;32m",
                                 "\x1b[1;33m", "\x1b[1;31m", "\x1b[1;36m"};
  return k_escapes.at(static_cast<size_t>(style));
}

TextSpan redact_span(const TextSpan& span) {
  return {redact_secrets(span.text), span.style};
}

}  // namespace

size_t TerminalWriter::write_span(const TextSpan& span) {
  const bool is_styled =
      terminal_.use_colour && span.style != TextStyle::plain && !trim(span.text).empty();
  if (is_styled) text_ += get_escape_sequence(span.style);
  text_ += escape_unprintable(span.text);
  if (is_styled) text_ += "\x1b[0m";
  return count_display_columns(span.text);
}

void TerminalWriter::end_line() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
}

void TerminalWriter::write_verbatim(const StyledLine& line) {
  for (const TextSpan& span : line) write_span(redact_span(span));
  end_line();
}

void TerminalWriter::write_blank_line() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void TerminalWriter::write_paragraph(const StyledLine& prefix, const StyledLine& body) {
  size_t indent = 0;
  for (const TextSpan& span : prefix) indent += write_span(redact_span(span));
  size_t column = indent;
  if (terminal_.width != 0 && indent > terminal_.width * 2 / 3) indent = 4;
  for (const TextSpan& span : body | std::views::transform(redact_span)) {
    std::string pending_text;
    for (std::string_view remaining_text = span.text; !remaining_text.empty();) {
      const std::string_view word = remaining_text.substr(
          0, std::min(remaining_text.find(' '), remaining_text.size() - 1) + 1);
      remaining_text.remove_prefix(word.size());
      if (terminal_.width != 0 && column > indent &&
          column + count_display_columns(trim(word)) > terminal_.width) {
        write_span({std::exchange(pending_text, ""), span.style});
        end_line();
        column = write_span(std::string(indent, ' '));
      }
      pending_text += word;
      column += count_display_columns(word);
    }
    write_span({pending_text, span.style});
  }
  end_line();
}

void TerminalWriter::write_table(size_t indent, const std::vector<StyledLine>& rows,
                                 std::string_view alignments) {
  constexpr size_t k_column_spacing = 2;
  constexpr size_t k_min_last_column_width = 24;
  constexpr size_t k_max_prefix_width = 72;
  std::vector<size_t> widths;
  for (const StyledLine& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], count_display_columns(row[i].text));
    }
  }
  if (widths.empty()) return;
  size_t prefix_width = indent;
  for (size_t i = 0; i + 1 < widths.size(); ++i) prefix_width += widths[i] + k_column_spacing;
  const size_t last_column_width = std::min(k_min_last_column_width, widths.back());
  const bool is_stacked = terminal_.width == 0
                              ? widths.size() == 2 && prefix_width > k_max_prefix_width
                              : prefix_width + last_column_width > terminal_.width;

  for (const StyledLine& row : rows) {
    StyledLine prefix{std::string(indent, ' ')};
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - count_display_columns(row[i].text), ' ');
      const bool is_right_aligned = i < alignments.size() && alignments[i] == 'r';
      if (is_right_aligned) prefix.emplace_back(padding);
      if (i + 1 == row.size()) break;
      prefix.push_back(row[i]);
      prefix.emplace_back((is_right_aligned ? "" : padding) + std::string(k_column_spacing, ' '));
    }
    if (is_stacked) {
      write_verbatim(prefix);
      prefix = {std::string(indent + 4, ' ')};
    }
    if (!is_stacked || !row.back().text.empty()) write_paragraph(prefix, {row.back()});
  }
}

}  // namespace cuvet
