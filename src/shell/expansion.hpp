#pragma once

#include <span>

#include "facts/environment_variables.hpp"

namespace cuvet {

struct ExpandedWord {
  std::string text;  // parts that cannot be expanded statically keep their source text
  bool is_certain = true;
};

enum class UnsetPolicy : uint8_t { treat_as_empty, treat_as_unknown };

// Expands the first shell word of `text`: quotes, $NAME, and ${NAME} with the common operators.
// `arguments` are $1, $2 and so on.
ExpandedWord expand_word(std::string_view text, const EnvironmentVariables& variables,
                         UnsetPolicy unset_policy, std::span<const ExpandedWord> arguments = {});

// The offset of the bracket that closes the $(...), ${...} or (...) opened at `open_offset`, or
// npos.
size_t find_closing_bracket(std::string_view text, size_t open_offset);

}  // namespace cuvet
