#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Removes the formatting that terminals, loggers, notebooks and forums add to a program's output.
namespace cuvet {

struct LogLine {
  uint64_t number = 0;
  std::string text;           // with single spaces, ASCII quotes and no colour codes
  size_t message_offset = 0;  // in `text`, after prefixes such as timestamps and ranks
  size_t display_width = 0;   // in columns, before spaces are collapsed
  // Skips symptom matching, as for a line that was also joined to the previous one, perhaps
  // wrongly.
  bool is_facts_only = false;

  [[nodiscard]] std::string_view get_message() const {
    return std::string_view(text).substr(message_offset);
  }
};

// Appends to `lines`. One `raw` line can yield several: in JSON, or between carriage returns.
void add_normalized_lines(std::string_view raw, uint64_t line_number, std::vector<LogLine>& lines);

// All lines of `text`, with wrapped lines joined and each form value prefixed with its label.
std::vector<LogLine> normalize_lines(std::string_view text, uint64_t first_line_number);

}  // namespace cuvet
