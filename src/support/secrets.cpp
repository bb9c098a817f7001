#include "support/secrets.hpp"

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_secret_mask = "***";
constexpr std::string_view k_quote_characters = "\"'";
constexpr size_t k_max_secret_name_size = 128;

struct Secret {
  size_t start = 0;
  size_t end = 0;
  std::string_view name;
};

bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}

bool is_secret_name_character(char c) {
  return is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
}

// "x amz signature" for X-Amz-Signature, and "api key" for apiKey.
std::string split_identifier(std::string_view name) {
  std::string tokens;
  for (size_t index = 0; index < name.size(); ++index) {
    const bool starts_token =
        index > 0 && name[index] >= 'A' && name[index] <= 'Z' && name[index - 1] >= 'a';
    if (starts_token) tokens += ' ';
    tokens += is_alphanumeric(name[index]) ? name[index] : ' ';
  }
  return to_lowercase(trim(tokens, " 0123456789"));
}

bool is_tokenizer_name(const std::vector<std::string_view>& tokens) {
  return tokens.size() > 1 &&
         contains_token(
             "eos bos pad unk sep mask cls placeholder special start end stop max min num next per",
             tokens[tokens.size() - 2]);
}

// "key" often means a dictionary key, except in an upper-case name, alone, or after these
// qualifiers.
bool is_key_name(std::string_view name, const std::vector<std::string_view>& tokens) {
  return name == to_uppercase(name) || tokens.size() == 1 ||
         contains_token(
             "api access secret private auth license account app client master signing encryption "
             "subscription wandb openai ngc db",
             tokens[tokens.size() - 2]);
}

// `is_assigned`: the name is followed by `=`, or is an option. Prose also uses `name: value`, so
// there an ordinary word such as "key" is not enough.
bool is_secret_name(std::string_view name, bool is_assigned) {
  if (name.size() > k_max_secret_name_size) return false;
  const std::string text = split_identifier(name);
  const std::vector<std::string_view> tokens = split_tokens(text);
  if (tokens.empty() || tokens[0] == "no" || is_tokenizer_name(tokens)) return false;
  const std::string_view last = tokens.back();
  const bool is_compound = tokens.size() > 1;
  if (contains_token("file path dir url name stdin type length size id ids", last)) return false;
  const auto has_suffix = [&](std::string_view suffix) { return last.ends_with(suffix); };
  if (std::ranges::any_of(std::array{"token", "secret", "password", "passwd", "passphrase",
                                     "apikey", "accesskey", "secretkey", "accountkey", "sshpass"},
                          has_suffix) ||
      contains_token("authorization cookie", last) || contains(tokens, "secret") ||
      contains(tokens, "password") || name.contains("TOKEN_")) {
    return true;
  }
  if (!is_compound && !is_assigned) return false;
  return contains_token("auth credential credentials creds signature sig pat jwt", last) ||
         (contains_token("key pass", last) && is_key_name(name, tokens)) ||
         (last == "pwd" && is_compound && tokens[0] != "old");
}

// Whether `value` is only a variable reference or a command substitution.
bool is_reference(std::string_view value) {
  if (!value.starts_with('$')) return false;
  const std::string_view name = trim(value, "${}");
  // Require an upper-case name, since a password can also start with a dollar sign.
  return value.starts_with("$(") || value.starts_with("${") ||
         (name == to_uppercase(name) && std::ranges::all_of(name, is_secret_name_character));
}

bool has_token_prefix(std::string_view token) {
  constexpr size_t k_min_token_size = 20;
  constexpr std::array<std::string_view, 17> k_prefixes{
      "hf_",  "ghp_", "gho_",  "ghs_",  "ghu_", "github_pat_", "glpat-", "sk-",      "nvapi-",
      "AKIA", "ASIA", "xoxb-", "xoxp-", "eyJ",  "pypi-AgE",    "AIza",   "dckr_pat_"};
  if (token.size() < k_min_token_size) return false;
  return std::ranges::any_of(k_prefixes, [&](std::string_view prefix) {
    if (!token.starts_with(prefix)) return false;
    // A token has a long unbroken run, which an identifier such as hf_hub_download_cache lacks.
    constexpr size_t k_min_run_size = 16;
    return std::ranges::any_of(split_tokens(token.substr(prefix.size()), "_-."),
                               [](std::string_view run) { return run.size() >= k_min_run_size; });
  });
}

class SecretScanner {
 public:
  explicit SecretScanner(std::string_view text) : text_(text) {}

  // Returns the secrets sorted by offset, without overlaps.
  std::vector<Secret> scan() && {
    while (position_ < text_.size()) {
      if (is_secret_name_character(text_[position_])) {
        scan_token();
      } else {
        ++position_;
      }
    }
    return std::move(secrets_);
  }

 private:
  [[nodiscard]] size_t find_any(std::string_view characters, size_t start) const {
    return std::min(text_.find_first_of(characters, start), text_.size());
  }

  [[nodiscard]] size_t skip_any(std::string_view characters, size_t start) const {
    return std::min(text_.find_first_not_of(characters, start), text_.size());
  }

  void add_secret(size_t start, size_t end, std::string_view name) {
    const std::string_view value = trim(text_.substr(start, end - start), k_quote_characters);
    if (is_reference(value)) {
      // The default in ${NAME:-default} is a literal value.
      const size_t default_start = value.find(":-");
      if (default_start != std::string_view::npos && value.ends_with('}') &&
          value[default_start + 2] != '$' && default_start + 3 < value.size()) {
        const size_t offset = value.data() - text_.data();
        secrets_.push_back({offset + default_start + 2, offset + value.size() - 1, name});
      }
    } else if (!value.empty() && !contains_token("*** true false none null", to_lowercase(value))) {
      secrets_.push_back({start, end, name});
    }
    position_ = std::max(position_, end);
  }

  void scan_token() {
    const size_t start = position_;
    while (position_ < text_.size() && is_secret_name_character(text_[position_])) ++position_;
    const std::string_view token = text_.substr(start, position_ - start);
    const std::string_view previous_token = std::exchange(previous_token_, token);
    is_login_command_ = is_login_command_ || contains_token("login sshpass", token);
    if (text_.substr(position_).starts_with("://")) return scan_url(position_ + 3);
    if (has_token_prefix(token)) return add_secret(start, position_, "TOKEN");

    // The name can be quoted, as a key in JSON or a subscript is.
    const size_t separator = skip_any(" ", skip_any("\"']\\", position_));
    const char next = separator < text_.size() ? text_[separator] : ' ';
    if (token.starts_with("-u") && next == ':') return scan_user_and_password(start + 2);
    if ((next == '=' || next == ':') && !contains_token("== ::", text_.substr(separator, 2))) {
      scan_assignment(token, previous_token, separator);
    } else {
      // In an argument list, as Python prints it, a comma separates the option from its value.
      scan_argument(token, previous_token, next == ',' ? separator + 1 : position_);
    }
  }

  // `separator` is the offset of the = or : after `name`.
  void scan_assignment(std::string_view name, std::string_view previous_token, size_t separator) {
    const bool is_assigned = text_[separator] == '=';
    const size_t start = name.data() - text_.data();
    const char preceding_character = start == 0 ? ' ' : text_[start - 1];
    if (is_assigned && to_lowercase(name).ends_with("_proxy")) {
      const size_t value_offset = skip_any(k_quote_characters, separator + 1);
      // A proxy's address needs no scheme.
      if (!text_.substr(value_offset).starts_with("http") &&
          !text_.substr(value_offset).starts_with("socks")) {
        scan_url(value_offset);
      }
      return;
    }
    const bool is_prose =
        !is_assigned && contains_token("invalid unexpected unknown", to_lowercase(previous_token));
    if (is_prose || !is_secret_name(name, is_assigned)) return;
    if (preceding_character == '{' && text_.substr(separator).starts_with(":-")) {
      return add_secret(separator + 2, find_any("}\n", separator), name);
    }
    // 'NAME=a b' is one argument, unless it is the script of `sh -c`.
    if (is_assigned && separator == position_ && k_quote_characters.contains(preceding_character) &&
        !matches_glob("-*c", std::string(previous_token))) {
      return add_secret(separator + 1, find_any(std::string{preceding_character, '\n'}, separator),
                        name);
    }
    scan_value(separator + 1, name);
  }

  // `value_offset` is the offset after `token` where its value would start.
  void scan_argument(std::string_view token, std::string_view previous_token, size_t value_offset) {
    const bool is_option = token.starts_with('-');
    const bool is_setting = contains_token("ENV set config", previous_token) ||
                            (value_offset != position_ && token == "Authorization");
    if (token == "Bearer" || (token == "login" && previous_token == "wandb") ||
        (token == "--relogin" && previous_token == "login")) {
      scan_value(value_offset, "TOKEN");
    } else if (token == "-p" && is_login_command_) {
      scan_value(value_offset, "PASSWORD");
    } else if ((is_option || is_setting) &&
               is_secret_name(token, is_option || previous_token == "ENV")) {
      scan_value(value_offset, token);
    } else if (token == "--user" || token == "-u") {
      scan_user_and_password(value_offset);
    }
  }

  void scan_value(size_t start, std::string_view name) {
    const bool follows_space = start < text_.size() && text_[start] == ' ';
    start = skip_any("\\", skip_any(" ", start));
    if (start == text_.size() || (follows_space && text_[start] == '-')) return;
    // Python's b'...' and ('user', 'password')
    if (text_.substr(start).starts_with("b'")) ++start;
    if (text_[start] == '(') return add_secret(start + 1, find_any(")\n", start), name);
    const bool is_quoted = k_quote_characters.contains(text_[start]);
    const std::string terminators = is_quoted ? std::string{text_[start++], '\n'}
                                    : to_lowercase(name) == "cookie" ? "\n\"'"
                                                                     : " \t\r\n\"'`";
    for (const std::string_view scheme : {"bearer ", "basic ", "token "}) {
      if (to_lowercase(text_.substr(start, scheme.size())) == scheme) start += scheme.size();
    }
    size_t end = find_any(terminators, start);
    while (end < text_.size() && text_[end] == ' ' && text_[end - 1] == '\\') {
      end = find_any(terminators, end + 1);
    }
    if (!is_quoted) end = start + find_end_of_bare_value(text_.substr(start, end - start));
    add_secret(start, end, name);
  }

  // Punctuation ends a value only at the end of `token` or before another NAME=, as in
  // --export=A=1,B=2.
  static size_t find_end_of_bare_value(std::string_view token) {
    for (size_t index = 0; index < token.size(); ++index) {
      if (token[index] != ',' && token[index] != ';') continue;
      const auto* name_end =
          std::ranges::find_if_not(token.substr(index + 1), is_secret_name_character);
      if (name_end != token.end() && *name_end == '=') return index;
    }
    return token.find_last_not_of(token.starts_with("${") ? ",;" : ",;)]}\\") + 1;
  }

  // curl's `-u user:password`, and not docker's `-u 1000:1000`.
  void scan_user_and_password(size_t start) {
    start = skip_any(" \"'", start);
    const size_t colon = find_any(": \t\n\"'()", start);
    if (colon == text_.size() || text_[colon] != ':') return;
    const size_t end = find_any(" \t\n\"'", colon);
    const std::string_view password = text_.substr(colon + 1, end - colon - 1);
    if (!std::ranges::all_of(password, is_digit) &&
        password != text_.substr(start, colon - start)) {
      add_secret(colon + 1, end, "PASSWORD");
    }
  }

  // Returns the size of the user information, or 0. `url` starts after the scheme.
  static size_t get_userinfo_size(std::string_view url) {
    const std::string_view authority = url.substr(0, url.find('/'));
    // A password can contain an unescaped slash: what follows the colon is then not a port number.
    const size_t colon = authority.find(':');
    const bool has_password = colon != std::string_view::npos && !authority.starts_with('[') &&
                              !authority.contains('@') &&
                              !std::ranges::all_of(authority.substr(colon + 1), is_digit);
    const size_t at_sign_offset = has_password ? url.find('@') : authority.rfind('@');
    return at_sign_offset == std::string_view::npos ||
                   url.substr(at_sign_offset).starts_with("@sha256:")
               ? 0
               : at_sign_offset;
  }

  void scan_url(size_t start) {
    size_t end = start;
    // Another URL can follow in the same token, as in a comma-separated list.
    while (end < text_.size() && !std::string_view(" \t\r\n\"'`<>").contains(text_[end]) &&
           !text_.substr(end).starts_with("://")) {
      ++end;
    }
    const std::string_view url = text_.substr(start, end - start);
    const size_t userinfo_size = get_userinfo_size(url);
    if (url.substr(0, userinfo_size) != "git") {
      add_secret(start, start + userinfo_size, "CREDENTIALS");
    }
    const size_t query_offset = std::min(url.find('?', userinfo_size), url.size());
    // conda puts its token in the path: https://host/t/TOKEN/channel
    const size_t path_offset = std::min(url.find('/', userinfo_size), url.size());
    if (url.substr(0, path_offset).contains("conda") &&
        url.substr(path_offset).starts_with("/t/")) {
      add_secret(start + path_offset + 3,
                 start + std::min(url.find('/', path_offset + 3), query_offset), "CONDA_TOKEN");
    }
    if (url.starts_with("hooks.slack.com/") || url.starts_with("discord.com/api/webhooks/")) {
      add_secret(start + url.rfind('/', query_offset) + 1, start + query_offset, "WEBHOOK_TOKEN");
    }
    for (const std::string_view parameter : split_tokens(url.substr(query_offset), "?&")) {
      const size_t equals = parameter.find('=');
      const size_t offset = parameter.data() - text_.data();
      const bool has_name = equals != std::string_view::npos;
      add_secret(offset + (has_name ? equals + 1 : 0), offset + parameter.size(),
                 has_name ? parameter.substr(0, equals) : "TOKEN");
    }
    if (text_.substr(end).starts_with("://")) position_ = end - 1;
    position_ = std::max(position_, start);
    if (!secrets_.empty()) position_ = std::max(position_, secrets_.back().end);
  }

  std::string_view text_;
  size_t position_ = 0;
  std::string_view previous_token_;
  bool is_login_command_ = false;
  std::vector<Secret> secrets_;
};

// API_KEY for --api-key
std::string make_variable_name(std::string_view name) {
  std::string variable = to_uppercase(trim(name, "-."));
  std::ranges::replace_if(variable, std::not_fn(is_alphanumeric), '_');
  return variable.empty() || is_digit(variable[0]) ? "SECRET" : variable;
}

}  // namespace

bool is_secret_variable(std::string_view name) {
  return is_secret_name(name, true);
}

std::string redact_secrets(std::string_view text) {
  std::string result;
  size_t position = 0;
  for (const Secret& secret : SecretScanner(text).scan()) {
    result.append(text.substr(position, secret.start - position)).append(k_secret_mask);
    position = secret.end;
  }
  return result.append(text.substr(position));
}

std::string redact_command(std::string_view command) {
  std::string result;
  size_t position = 0;
  char open_quote = 0;
  for (const Secret& secret : SecretScanner(command).scan()) {
    for (; position < secret.start; ++position) {
      const char c = command[position];
      const bool is_escaped = open_quote != '\'' && result.ends_with('\\');
      if (!is_escaped && (open_quote == 0 ? k_quote_characters.contains(c) : c == open_quote)) {
        open_quote = open_quote == 0 ? c : '\0';
      }
      result += c;
    }
    const std::string reference = "$" + make_variable_name(secret.name);
    result += open_quote == '\'' ? "'\"" + reference + "\"'" : reference;
    position = secret.end;
  }
  return result.append(command.substr(position));
}

}  // namespace cuvet
