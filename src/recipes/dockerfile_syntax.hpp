#pragma once

#include "recipes/recipe_builder.hpp"

// Splits a Dockerfile into instructions as BuildKit does, without variable expansion.
namespace cuvet {

struct DockerInstruction {
  std::string name;  // in lower case
  // Includes continuations and here-documents, so that each word keeps its line and column.
  std::string argument_text;
  SourcePosition argument_start;
  SourceRange range;  // of the whole instruction
};

// Throws ParseError.
std::vector<DockerInstruction> split_dockerfile(const SourceFile& source);

// Splits `text`, which begins at `start`, at unquoted whitespace. Shell operators are not
// recognised. Throws ParseError for more than 4096 tokens.
std::vector<RawWord> tokenize_instruction(const std::string& text, SourcePosition start);

// Converts the exec form, ["pip", "install"], to shell form. Returns any other `text` unchanged.
// Preserves the offset of each word.
std::string convert_exec_form(std::string text);

}  // namespace cuvet
