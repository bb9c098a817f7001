#pragma once

#include "shell/interpreter.hpp"

namespace cuvet {

// How a program parses its options. Each list is space-separated.
struct OptionSyntax {
  std::string_view value_options;  // the options that take a value
  // If not empty, the options that take no value; every other option then takes one.
  std::string_view flag_options;
  bool stops_at_operand = false;
};

// The options and operands of a command in a recipe. Short options may be bundled, as in `-qr
// FILE`.
struct ParsedArguments {
  ParsedArguments(ShellWords tokens, const OptionSyntax& syntax);

  [[nodiscard]] bool has_any_option(std::string_view option_names) const {
    return !get_values(option_names).empty();
  }
  // Returns the value of each occurrence of `option_names` (space-separated), in command-line
  // order.
  [[nodiscard]] std::vector<ShellWord> get_values(std::string_view option_names) const;
  [[nodiscard]] std::string get_last_value(std::string_view option_names) const;

  std::vector<std::pair<std::string, ShellWord>> options;
  std::vector<ShellWord> operands;
};

std::string join_words(ShellWords words);

}  // namespace cuvet
