#include "shell/expansion.hpp"

#include <fnmatch.h>

#include <optional>

namespace cuvet {
namespace {

constexpr size_t k_max_expansion_length = 16384;
constexpr int k_max_expansion_depth = 16;

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

// Implements ${NAME%pattern}, and the same with `%%`, `#` or `##` as the `operation`.
std::string remove_affix(const std::string& value, std::string_view operation,
                         const std::string& pattern) {
  const bool is_suffix = operation[0] == '%';
  for (size_t attempt = 0; attempt <= value.size(); ++attempt) {
    const size_t length = operation.size() == 2 ? value.size() - attempt : attempt;
    const size_t split_offset = is_suffix ? value.size() - length : length;
    const std::string affix =
        is_suffix ? value.substr(split_offset) : value.substr(0, split_offset);
    if (fnmatch(pattern.c_str(), affix.c_str(), 0) == 0) {
      return is_suffix ? value.substr(0, split_offset) : value.substr(split_offset);
    }
  }
  return value;
}

class WordExpander {
 public:
  WordExpander(const EnvironmentVariables& variables, UnsetPolicy unset_policy,
               std::span<const ExpandedWord> arguments)
      : variables_(&variables), unset_policy_(unset_policy), arguments_(arguments) {}

  [[nodiscard]] bool is_certain() const { return is_certain_; }

  std::string expand_until(std::string_view text, std::string_view terminators) {
    std::string value;
    char quote = 0;
    for (size_t offset = 0;
         offset < text.size() && (quote != 0 || !terminators.contains(text.substr(offset, 1)));
         ++offset) {
      const char c = text[offset];
      if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
        quote = quote == 0 ? c : '\0';
      } else if (c == '$' && quote != '\'') {
        value += expand_reference(text, offset);
      } else if (c == '\\' && quote != '\'' && offset + 1 < text.size()) {
        value += text[++offset];
      } else {
        is_certain_ = is_certain_ && (c != '`' || quote == '\'');
        value += c;
      }
      if (value.size() > k_max_expansion_length) return mark_unresolved("");
    }
    return value;
  }

 private:
  std::string mark_unresolved(std::string_view source_text) {
    is_certain_ = false;
    return std::string(source_text);
  }

  // Expands the `$` reference at `offset`, and leaves `offset` on the reference's last character.
  std::string expand_reference(std::string_view text, size_t& offset) {
    const size_t start = offset;
    const char next = offset + 1 < text.size() ? text[offset + 1] : ' ';
    if (next == '(' || next == '{') {
      offset = std::min(find_closing_bracket(text, offset + 1), text.size());
      const std::string_view source_text = text.substr(start, offset + 1 - start);
      if (next == '(' || offset == text.size() || depth_ == k_max_expansion_depth) {
        return mark_unresolved(source_text);
      }
      ++depth_;
      std::string value =
          expand_braced_parameter(source_text.substr(2, source_text.size() - 3), source_text);
      --depth_;
      return value;
    }
    while (offset + 1 < text.size() && is_name_character(text[offset + 1])) ++offset;
    return expand_variable(text.substr(start + 1, offset - start),
                           text.substr(start, offset + 1 - start));
  }

  // Returns nullopt if the variable or positional argument is unset.
  [[nodiscard]] std::optional<ExpandedWord> find_value(std::string_view name) const {
    const int64_t position = name.size() == 1 ? parse_integer(name) : 0;
    if (position > 0 && position <= std::ssize(arguments_)) return arguments_[position - 1];
    const std::string* value = find_map_value(variables_->values, name);
    if (variables_->uncertain.contains(name)) return ExpandedWord{"", false};
    return value == nullptr ? std::nullopt : std::optional(ExpandedWord{*value});
  }

  std::string expand_variable(std::string_view name, std::string_view source_text) {
    std::optional<ExpandedWord> value = find_value(name);
    if (name.empty() ||
        (value ? !value->is_certain : unset_policy_ == UnsetPolicy::treat_as_unknown)) {
      return mark_unresolved(source_text);
    }
    return value ? std::move(value->text) : "";
  }

  std::string expand_braced_parameter(std::string_view body, std::string_view source_text) {
    const std::string_view name(body.begin(), std::ranges::find_if_not(body, is_name_character));
    std::string_view rest = body.substr(name.size());
    if (rest.starts_with(":-") || rest.starts_with(":+") || rest.starts_with(":=")) {
      rest.remove_prefix(1);
    }
    if (!rest.empty() && std::string_view("-+=").contains(rest[0])) {
      const ExpandedWord value = find_value(name).value_or(ExpandedWord());
      if (!value.is_certain) return mark_unresolved(source_text);
      return value.text.empty() == (rest[0] != '+') ? expand_until(rest.substr(1), "") : value.text;
    }
    std::string value = expand_variable(name, source_text);
    if (rest.empty() || value == source_text) return value;
    const std::string_view operation =
        rest.substr(0, rest.size() > 1 && rest[1] == rest[0] ? 2 : 1);
    rest.remove_prefix(operation.size());
    if (operation[0] == '%' || operation[0] == '#') {
      return remove_affix(value.substr(0, 256), operation, expand_until(rest, ""));
    }
    const std::string search_text = expand_until(rest, "/");
    const std::string replacement =
        rest.contains('/') ? expand_until(rest.substr(rest.find('/') + 1), "") : "";
    if (operation[0] != '/' || search_text.empty() || search_text.contains('*') ||
        replacement.size() > 256) {
      return mark_unresolved(source_text);
    }
    if (operation.size() == 2 || !value.contains(search_text)) {
      return replace_all(value, search_text, replacement);
    }
    return value.replace(value.find(search_text), search_text.size(), replacement);
  }

  const EnvironmentVariables* variables_;
  UnsetPolicy unset_policy_;
  std::span<const ExpandedWord> arguments_;
  bool is_certain_ = true;
  int depth_ = 0;
};

}  // namespace

ExpandedWord expand_word(std::string_view text, const EnvironmentVariables& variables,
                         UnsetPolicy unset_policy, std::span<const ExpandedWord> arguments) {
  WordExpander expander(variables, unset_policy, arguments);
  const std::string tilde_expanded =
      text.starts_with("~/") ? "$HOME" + std::string(text.substr(1)) : "";
  std::string value = expander.expand_until(tilde_expanded.empty() ? text : tilde_expanded, " \t;");
  return {std::move(value), expander.is_certain()};
}

size_t find_closing_bracket(std::string_view text, size_t open_offset) {
  const char opening = text[open_offset];
  const char closing = opening == '(' ? ')' : '}';
  int depth = 0;
  for (size_t offset = open_offset; offset < text.size(); ++offset) {
    if (text[offset] == '\\') {
      ++offset;
    } else if (text[offset] == '\'' && opening == '(') {
      const size_t end = text.find_first_of("'\n", offset + 1);
      if (end != std::string_view::npos && text[end] == '\'') offset = end;
    } else if (text[offset] == opening) {
      ++depth;
    } else if (text[offset] == closing && --depth == 0) {
      return offset;
    }
  }
  return std::string_view::npos;
}

}  // namespace cuvet
