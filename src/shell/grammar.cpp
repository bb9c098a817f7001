#include "shell/grammar.hpp"

#include "support/text.hpp"

namespace cuvet {
namespace {

// Returns the index of the command whose brace closes the one in `commands[start_index]`.
size_t find_closing_brace(std::span<const RawCommand> commands, size_t start_index) {
  int depth = 0;
  for (size_t index = start_index; index < commands.size(); ++index) {
    for (const RawWord& word : commands[index].words) {
      if (word.text == "{") ++depth;
      if (word.text == "}" && --depth <= 0) return index;
    }
  }
  return commands.size() - 1;
}

}  // namespace

bool is_shell_keyword(std::string_view word) {
  return contains_token("if then elif else fi case esac for while until do done { } !", word);
}

std::string_view parse_assignment_name(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  const bool is_name =
      std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  return is_name && name.size() < word.size() ? name : "";
}

std::optional<FunctionDefinition> find_function_definition(std::span<const RawCommand> commands,
                                                           size_t index) {
  const std::vector<RawWord>& words = commands[index].words;
  if (words.empty()) return std::nullopt;
  const bool has_keyword = words[0].text == "function" && words.size() > 1;
  const bool has_parentheses = commands[index].terminator == "(";
  if (!has_keyword && (!has_parentheses || words.size() != 1 || is_shell_keyword(words[0].text))) {
    return std::nullopt;
  }
  const size_t body_index = index + (has_parentheses ? 2 : words.size() > 2 ? 0 : 1);
  if (body_index >= commands.size()) return std::nullopt;
  const size_t brace_index = body_index == index ? 2 : 0;
  // A body in parentheses is read as commands of the script.
  if (commands[body_index].words.size() <= brace_index ||
      commands[body_index].words[brace_index].text != "{") {
    return std::nullopt;
  }
  const size_t last_index = find_closing_brace(commands, body_index);
  std::vector<RawCommand> body(std::from_range,
                               commands.subspan(body_index, last_index + 1 - body_index));
  body[0].words.erase(body[0].words.begin(),
                      body[0].words.begin() + static_cast<ptrdiff_t>(brace_index));
  return FunctionDefinition{words[has_keyword ? 1 : 0].text, std::move(body), last_index};
}

}  // namespace cuvet
