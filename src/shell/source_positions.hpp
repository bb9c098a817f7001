#pragma once

#include <string_view>

#include "facts/location.hpp"

// Arithmetic on positions in a file. Text that does not occur verbatim in the file, such as the
// argument of `sh -c`, starts at column 0, and so does every position that is derived from it.
namespace cuvet {

// Returns the position that follows `text`, which starts at `start`.
SourcePosition advance_position(SourcePosition start, std::string_view text);

// Returns a range that has only the first line of `range`.
SourceRange drop_columns(const SourceRange& range);

// Returns the range from the beginning of `first` to the end of `last`, or only the line of `first`
// if either has no columns.
SourceRange join_ranges(const SourceRange& first, const SourceRange& last);

// Returns `range` if it begins on `line`, and otherwise a range that has only `line`. Reports show
// the first line of a range, which for some constructs must be that of the enclosing statement.
SourceRange restrict_to_line(const SourceRange& range, uint64_t line);

// Computes the ranges of substrings in one pass over `text`, which must outlive the cursor.
class SourceCursor {
 public:
  SourceCursor(std::string_view text, SourcePosition start)
      : remaining_text_(text), position_(start) {}

  // `substring` must point into `text`, and must not begin before that of the previous call.
  SourceRange find_range(std::string_view substring);

 private:
  std::string_view remaining_text_;
  SourcePosition position_;
};

}  // namespace cuvet
