#pragma once

#include <string>
#include <vector>

#include "shell/source_positions.hpp"

// Splits a shell script into commands, without expansion.
namespace cuvet {

struct RawWord {
  std::string text;  // with its quotes
  SourceRange range;
};

struct RawCommand {
  std::vector<RawWord> words;
  std::string terminator;   // the operator after it: ";", ";;", "&&", "||", "|", "(" or ")"
  std::string output_path;  // the target of > or >>
  bool appends_output = false;
  std::string redirections;  // source text of all except here-documents, each preceded by a space
  RawWord here_document;
};

// `text` begins at `start` in its file. Throws ParseError.
std::vector<RawCommand> split_script(std::string_view text, SourcePosition start);

}  // namespace cuvet
