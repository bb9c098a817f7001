#include "shell/lexer.hpp"

#include <array>
#include <utility>

#include "facts/parse_error.hpp"
#include "shell/expansion.hpp"
#include "shell/expansion_budget.hpp"

namespace cuvet {
namespace {

class ShellLexer {
 public:
  ShellLexer(std::string_view text, SourcePosition start)
      : remaining_text_(text), position_(start) {}

  std::vector<RawCommand> split_commands() && {
    while (!remaining_text_.empty()) scan_token();
    end_command(";");
    return std::move(commands_);
  }

 private:
  void scan_token() {
    if (skip_prefix(" ") || skip_prefix("\t") || skip_prefix("\\\n")) return;
    if (remaining_text_.starts_with('#')) {
      consume_bytes(remaining_text_.find('\n'));
    } else if (skip_prefix("\n")) {
      end_command(";");
      read_here_documents();
    } else if (remaining_text_.starts_with("<(") || remaining_text_.starts_with(">(")) {
      const SourcePosition begin = position_;
      const std::string_view text = read_bracketed(1);
      command_.words.push_back({std::string(text), make_range(begin, position_)});
    } else if (!skip_redirection() && !skip_operator()) {
      command_.words.push_back(read_word());
      budget_.charge_bytes(sizeof(RawWord));
    }
  }

  bool skip_operator() {
    constexpr std::array<std::string_view, 8> k_operators{";;", "&&", "||", "|",
                                                          "(",  ")",  ";",  "&"};
    const auto* matched_operator = std::ranges::find_if(
        k_operators, [&](std::string_view operator_text) { return skip_prefix(operator_text); });
    if (matched_operator != k_operators.end()) {
      end_command(*matched_operator == "&" ? ";" : std::string(*matched_operator));
    }
    return matched_operator != k_operators.end();
  }

  bool skip_redirection() {
    const size_t descriptor_length =
        remaining_text_.size() > 1 && (is_digit(remaining_text_[0]) || remaining_text_[0] == '&') &&
                remaining_text_[1] == '>'
            ? 1
            : 0;
    if (remaining_text_[descriptor_length] != '<' && remaining_text_[descriptor_length] != '>') {
      return false;
    }
    const std::string_view initial_text = remaining_text_;
    const std::string_view operator_text =
        consume_bytes(remaining_text_.find_first_not_of("<>&-|", descriptor_length));
    consume_bytes(remaining_text_.find_first_not_of(" \t"));
    const std::string target =
        remaining_text_.starts_with('(') ? std::string(read_bracketed(0)) : read_word().text;
    if (operator_text == "<<" || operator_text == "<<-") {
      pending_here_documents_.emplace_back(commands_.size(), trim(target, "'\"\\"));
    } else {
      command_.redirections.append(" ").append(
          initial_text.substr(0, initial_text.size() - remaining_text_.size()));
    }
    if (operator_text == ">" || operator_text == ">>") {
      command_.output_path = target;
      command_.appends_output = operator_text == ">>";
    }
    return true;
  }

  RawWord read_word() {
    std::string text;
    const SourcePosition begin = position_;
    SourcePosition end = begin;  // excludes a trailing line continuation
    bool is_quoted = false;
    while (!remaining_text_.empty() &&
           (is_quoted || !std::string_view(" \t\n;&|()<>").contains(remaining_text_[0]))) {
      if (skip_prefix("\\\n")) continue;
      if (remaining_text_.starts_with("$(") || remaining_text_.starts_with("${") ||
          (!is_quoted && remaining_text_.starts_with("=("))) {
        text += read_bracketed(1);
      } else if (remaining_text_[0] == '`' || (remaining_text_[0] == '\'' && !is_quoted)) {
        text += replace_all(std::string(read_quoted(text.ends_with('$'))), "\\\n", "");
      } else {
        is_quoted = is_quoted != (remaining_text_[0] == '"');
        text += consume_bytes(remaining_text_[0] == '\\' ? 2 : 1);
      }
      end = position_;
    }
    if (is_quoted) throw ParseError(begin, "unterminated quote");
    return {std::move(text), make_range(begin, end)};
  }

  std::string_view read_bracketed(size_t bracket_offset) {
    const size_t end = find_closing_bracket(remaining_text_, bracket_offset);
    if (end == std::string_view::npos) throw ParseError(position_, "unterminated bracket");
    return consume_bytes(end + 1);
  }

  std::string_view read_quoted(bool has_escapes) {
    for (size_t offset = 1; offset < remaining_text_.size(); ++offset) {
      if (remaining_text_[offset] == remaining_text_[0]) return consume_bytes(offset + 1);
      if (remaining_text_[offset] == '\\' && (has_escapes || remaining_text_[0] == '`')) ++offset;
    }
    throw ParseError(position_, "unterminated quote");
  }

  void read_here_documents() {
    for (const auto& [index, delimiter] : std::exchange(pending_here_documents_, {})) {
      const SourcePosition begin = position_;
      RawWord document;
      while (!remaining_text_.empty()) {
        const std::string_view line = consume_bytes(remaining_text_.find('\n'));
        consume_bytes(1);
        if (trim(line) == delimiter) break;
        document.text.append(line) += '\n';
      }
      document.range = make_range(begin, advance_position(begin, document.text));
      if (index < commands_.size()) commands_[index].here_document = std::move(document);
    }
  }

  void end_command(const std::string& terminator) {
    const bool has_here_document = !pending_here_documents_.empty() &&
                                   pending_here_documents_.back().first == commands_.size();
    if (command_.words.empty() && terminator == ";" && !has_here_document) return;
    command_.terminator = terminator;
    budget_.charge_statements(1);
    commands_.push_back(std::exchange(command_, {}));
  }

  std::string_view consume_bytes(size_t count) {
    const std::string_view consumed = remaining_text_.substr(0, count);
    remaining_text_.remove_prefix(consumed.size());
    position_ = advance_position(position_, consumed);
    return consumed;
  }

  bool skip_prefix(std::string_view prefix) {
    return remaining_text_.starts_with(prefix) && !consume_bytes(prefix.size()).empty();
  }

  static SourceRange make_range(SourcePosition begin, SourcePosition end) {
    return {begin, begin.column == 0 ? SourcePosition() : end};
  }

  std::string_view remaining_text_;
  SourcePosition position_;
  ExpansionBudget budget_;  // bounds the memory for one script
  RawCommand command_;
  std::vector<RawCommand> commands_;
  std::vector<std::pair<size_t, std::string>> pending_here_documents_;  // command index, delimiter
};

}  // namespace

std::vector<RawCommand> split_script(std::string_view text, SourcePosition start) {
  return ShellLexer(text, start).split_commands();
}

}  // namespace cuvet
