#pragma once

#include <string>
#include <vector>

#include "support/text.hpp"

namespace cuvet {

enum class TextStyle : uint8_t { plain, bold, dim, success, warning, error, accent };

struct TextSpan {
  std::string text;
  TextStyle style = TextStyle::plain;

  TextSpan(std::string content, TextStyle content_style = TextStyle::plain)
      : text(std::move(content)), style(content_style) {}  // NOLINT(*-explicit-*)
  TextSpan(const char* content, TextStyle content_style = TextStyle::plain)
      : text(content), style(content_style) {}  // NOLINT(*-explicit-*)
};

using StyledLine = std::vector<TextSpan>;

struct TerminalOptions {
  bool use_colour = false;
  size_t width = 0;  // 0: lines are never wrapped, as for a pipe
};

// Lays out text for a terminal, and passes all of it through `redact_secrets` and `printable`.
class TerminalWriter {
 public:
  explicit TerminalWriter(const TerminalOptions& terminal) : terminal_(terminal) {}

  // Wraps `body` at spaces, and indents continuation lines by the width of `prefix`.
  void write_paragraph(const StyledLine& prefix, const StyledLine& body);
  void write_paragraph(const StyledLine& body) { write_paragraph({}, body); }
  // Writes `line` unwrapped, so that it can be pasted.
  void write_verbatim(const StyledLine& line);
  // Does nothing if the output is empty or already ends with a blank line.
  void write_blank_line();
  // Pads the columns and wraps the last. If that column would be too narrow, each row's last cell
  // goes on its own line. `alignments` has an 'r' at the index of each right-aligned column.
  void write_table(size_t indent, const std::vector<StyledLine>& rows,
                   std::string_view alignments = "");

  [[nodiscard]] const std::string& get_text() const { return text_; }

 private:
  size_t write_span(const TextSpan& span);
  void end_line();

  TerminalOptions terminal_;
  std::string text_;
};

}  // namespace cuvet
