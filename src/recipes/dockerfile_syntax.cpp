#include "recipes/dockerfile_syntax.hpp"

#include "facts/parse_error.hpp"
#include "support/format.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// The delimiters of the here-documents that an instruction opens. `<<` must start a word.
Strings list_here_document_delimiters(const DockerInstruction& instruction) {
  static const Regex k_here_document_operator(R"(^\d*<<-?["']?([a-z_][\w.-]*)["']?$)");
  if (!contains_token("run copy add", instruction.name) ||
      !instruction.argument_text.contains("<<")) {
    return {};
  }
  Strings delimiters;
  const std::vector<RawWord> tokens =
      tokenize_instruction(instruction.argument_text, instruction.argument_start);
  for (size_t index = 0; index < tokens.size(); ++index) {
    const bool is_delimiter_separate =
        contains_token("<< <<-", tokens[index].text) && index + 1 < tokens.size();
    const std::string redirection =
        is_delimiter_separate ? tokens[index].text + tokens[index + 1].text : tokens[index].text;
    if (k_here_document_operator.has_match(redirection)) {
      delimiters.emplace_back(k_here_document_operator.find_capture(redirection));
    }
  }
  return delimiters;
}

}  // namespace

std::vector<DockerInstruction> split_dockerfile(const SourceFile& source) {
  static const Regex k_backtick_escape(R"(^(?:#.*=.*\n)*#\s*escape\s*=\s*`)");
  const char escape = k_backtick_escape.has_match(source.text) ? '`' : '\\';
  const auto lines = split(source.text, "\n");
  ExpansionBudget budget;
  SourceCursor cursor(source.text, source.start);
  std::vector<DockerInstruction> instructions;
  for (size_t line_index = 0; line_index < lines.size(); ++line_index) {
    std::string_view line = trim(lines[line_index]);
    if (line.empty() || line.starts_with('#')) continue;
    budget.charge_statements(1);
    const std::string_view name =
        line.substr(0, line.find_first_of(std::string{' ', '\t', escape}));
    const SourceRange name_range = cursor.find_range(name);
    DockerInstruction instruction{to_lowercase(name), std::string(line.substr(name.size())),
                                  advance_position(name_range.begin, name)};
    while (instruction.argument_text.ends_with(escape) && ++line_index < lines.size()) {
      line = trim(lines[line_index]);
      instruction.argument_text.back() = '\\';
      instruction.argument_text += '\n';
      instruction.argument_text +=
          line.empty() || line.starts_with('#')
              ? std::string_view(&escape, 1)
              : lines[line_index].substr(0, lines[line_index].find_last_not_of(" \t") + 1);
    }
    for (const std::string& delimiter : list_here_document_delimiters(instruction)) {
      for (bool is_open = true; is_open; is_open = trim(lines[line_index]) != delimiter) {
        if (++line_index >= lines.size()) {
          throw ParseError(name_range.begin,
                           format_string("here-document delimiter `{}` not found", delimiter));
        }
        instruction.argument_text.append("\n").append(lines[line_index]);
      }
    }
    instruction.range = join_ranges(
        name_range,
        {.end = advance_position(instruction.argument_start, instruction.argument_text)});
    instructions.push_back(std::move(instruction));
  }
  return instructions;
}

std::vector<RawWord> tokenize_instruction(const std::string& text, SourcePosition start) {
  static const Regex k_token_pattern(R"((?:"(?:[^"\\]|\\.)*"|'[^']*'|\$\{[^}]*\}|\\.|[^\s])+)");
  constexpr size_t k_max_token_count = 4096;
  const std::string joined = replace_all(text, "\\\n", "");
  const auto matches = k_token_pattern.find_captures(joined, k_max_token_count + 1);
  if (matches.size() > k_max_token_count) {
    throw ParseError(start, format_string("instruction word count exceeds {}", k_max_token_count));
  }
  size_t text_offset = 0;
  size_t joined_offset = 0;
  // Returns the offset in `text` of the byte at `offset` in `joined`. `offset` must not decrease.
  const auto find_text_offset = [&](size_t offset) {
    for (;; ++text_offset, ++joined_offset) {
      while (text.compare(text_offset, 2, "\\\n") == 0) text_offset += 2;
      if (joined_offset == offset) return text_offset;
    }
  };
  SourceCursor cursor(text, start);
  std::vector<RawWord> tokens;
  for (const std::string_view match : matches) {
    const size_t offset = match.data() - joined.data();
    const size_t begin = find_text_offset(offset);
    const size_t end = find_text_offset(offset + match.size() - 1) + 1;
    tokens.push_back(
        {std::string(match), cursor.find_range(std::string_view(text).substr(begin, end - begin))});
  }
  return tokens;
}

std::string convert_exec_form(std::string text) {
  if (!trim(text, " \t\\\n").starts_with("[\"") && !trim(text).starts_with("[ \"")) return text;
  text[text.find('[')] = ' ';
  if (text.contains(']')) text[text.rfind(']')] = ' ';
  return replace_all(text, "\",", "\" ");
}

}  // namespace cuvet
