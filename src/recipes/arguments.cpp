#include "recipes/arguments.hpp"

namespace cuvet {
namespace {

// Returns the range of `word.text` from `offset`, or that of the whole word if it is quoted,
// expanded or continued on another line.
SourceRange get_suffix_range(const ShellWord& word, size_t offset) {
  SourceRange range = word.range;
  if (word.source_text == word.text && range.begin.line == range.end.line &&
      offset < word.text.size()) {
    range.begin = advance_position(range.begin, std::string_view(word.text).substr(0, offset));
  }
  return range;
}

}  // namespace

ParsedArguments::ParsedArguments(ShellWords tokens, const OptionSyntax& syntax) {
  const auto takes_value = [&](std::string_view option) {
    return syntax.flag_options.empty() ? contains_token(syntax.value_options, option)
                                       : !contains_token(syntax.flag_options, option);
  };
  bool is_past_options = false;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const std::string& text = tokens[index].text;
    if (is_past_options || text.size() < 2 || !text.starts_with('-')) {
      operands.push_back(tokens[index]);
      is_past_options = is_past_options || syntax.stops_at_operand;
      continue;
    }
    is_past_options = text == "--";
    if (is_past_options) continue;
    size_t name_end = std::min(text.find('='), text.size());
    std::string name = text.substr(0, name_end);
    if (text[1] != '-' && !contains_token(syntax.value_options, name)) {
      for (name_end = 2, name = text.substr(0, 2);
           name_end < text.size() && is_letter(text[name_end]) && !takes_value(name);
           name[1] = text[name_end++]) {
        options.emplace_back(name, ShellWord{{}, tokens[index].range});
      }
    }
    const size_t value_offset = name_end + (text[name_end] == '=' ? 1 : 0);
    ShellWord value{{text.substr(value_offset), tokens[index].is_certain},
                    get_suffix_range(tokens[index], value_offset)};
    if (name_end == text.size() && takes_value(name) && index + 1 < tokens.size()) {
      value = tokens[++index];
    }
    options.emplace_back(std::move(name), std::move(value));
  }
}

std::vector<ShellWord> ParsedArguments::get_values(std::string_view option_names) const {
  std::vector<ShellWord> values;
  for (const auto& [name, value] : options) {
    if (contains_token(option_names, name)) values.push_back(value);
  }
  return values;
}

std::string ParsedArguments::get_last_value(std::string_view option_names) const {
  const std::vector<ShellWord> values = get_values(option_names);
  return values.empty() ? "" : values.back().text;
}

std::string join_words(ShellWords words) {
  Strings texts;
  for (const ShellWord& word : words) texts.push_back(word.text);
  return join(texts, " ");
}

}  // namespace cuvet
