#include "check/redactor.hpp"

#include <array>

#include "support/path.hpp"

namespace cuvet {
namespace {

// Generic names that identify nobody and also occur as words in reports.
constexpr std::array<std::string_view, 12> k_common_names{"root",   "user",   "admin",     "nvidia",
                                                          "ubuntu", "cuda",   "gpu",       "host",
                                                          "node",   "docker", "localhost", "login"};

bool is_word_char(char c) {
  return is_letter(c) || is_digit(c);
}

std::string replace_words(std::string text, const std::string& word,
                          const std::string& replacement) {
  for (size_t offset = text.find(word); offset != std::string::npos;
       offset = text.find(word, offset + 1)) {
    const size_t end = offset + word.size();
    if ((offset > 0 && is_word_char(text[offset - 1])) ||
        (end < text.size() && is_word_char(text[end]))) {
      continue;
    }
    text.replace(offset, word.size(), replacement);
    offset += replacement.size() - 1;
  }
  return text;
}

// Redacts any user's home directory, since environments are shared between users.
std::string redact_home_directories(std::string text) {
  for (const std::string_view home_prefix : {"/home/", "/Users/", "/users/"}) {
    for (size_t offset = text.find(home_prefix); offset != std::string::npos;
         offset = text.find(home_prefix, offset + 1)) {
      size_t name_offset = offset + home_prefix.size();
      // Large sites group home directories by first letter: /home/users/y/name.
      if (name_offset + 1 < text.size() && text[name_offset + 1] == '/') name_offset += 2;
      const size_t end = std::min(
          text.find_first_of(home_prefix == "/Users/" ? "/:'\"\n" : "/: '\"\n", name_offset),
          text.size());
      if (end > name_offset && text.compare(name_offset, end - name_offset, "users") != 0) {
        text.replace(offset + home_prefix.size(), end - offset - home_prefix.size(), "USER");
      }
    }
  }
  return text;
}

}  // namespace

void Redactor::add_node(const Node& node) {
  add_user(node.variables);
  add_host(node.hostname);
  add_host(node.execution_context.node_name);
}

void Redactor::add_host(const std::string& host) {
  add_replacement(host, "HOST");
  add_replacement(host.substr(0, host.find('.')), "HOST");
}

void Redactor::add_user(const EnvironmentVariables& variables) {
  std::string home = variables.get_value("HOME");
  while (home.ends_with('/')) home.pop_back();
  if (home != "/root") add_replacement(home, "/home/USER");
  add_replacement(get_file_name(home), "USER");
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER"}) {
    add_replacement(variables.get_value(name), "USER");
  }
}

void Redactor::add_replacement(const std::string& name, const std::string& placeholder) {
  const std::pair entry(escape_unprintable(name), placeholder);
  if (name.size() <= 1 || contains(k_common_names, to_lowercase(name)) ||
      contains(replacements_, entry)) {
    return;
  }
  const auto is_shorter = [&](const auto& other) {
    return other.first.size() < entry.first.size();
  };
  replacements_.insert(std::ranges::find_if(replacements_, is_shorter), entry);
}

std::string Redactor::operator()(std::string text) const {
  for (const auto& [name, placeholder] : replacements_) {
    text = replace_words(std::move(text), name, placeholder);
  }
  return redact_home_directories(std::move(text));
}

}  // namespace cuvet
