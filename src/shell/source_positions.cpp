#include "shell/source_positions.hpp"

namespace cuvet {

SourcePosition advance_position(SourcePosition start, std::string_view text) {
  for (const char c : text) {
    if (c == '\n') ++start.line;
    if (start.column != 0) start.column = c == '\n' ? 1 : start.column + 1;
  }
  return start;
}

SourceRange drop_columns(const SourceRange& range) {
  return {.begin = {range.begin.line}};
}

SourceRange join_ranges(const SourceRange& first, const SourceRange& last) {
  const bool is_known = first.begin.column != 0 && last.end.column != 0 && first.begin <= last.end;
  return is_known ? SourceRange{first.begin, last.end} : drop_columns(first);
}

SourceRange restrict_to_line(const SourceRange& range, uint64_t line) {
  return range.begin.line == line ? range : SourceRange{.begin = {line}};
}

SourceRange SourceCursor::find_range(std::string_view substring) {
  const size_t offset = substring.data() - remaining_text_.data();
  position_ = advance_position(position_, remaining_text_.substr(0, offset));
  remaining_text_.remove_prefix(offset);
  if (position_.column == 0) return {.begin = position_};
  return {position_, advance_position(position_, substring)};
}

}  // namespace cuvet
