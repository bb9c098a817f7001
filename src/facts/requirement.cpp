#include "facts/requirement.hpp"

namespace cuvet {
namespace {

// A recursive-descent evaluator for PEP 508 environment markers.
class MarkerEvaluator {
 public:
  MarkerEvaluator(std::string_view text, const Platform& platform)
      : text_(text), platform_(&platform) {}

  bool evaluate_or() {
    bool result = evaluate_and();
    while (try_consume("or")) result = evaluate_and() || result;
    return result;
  }

 private:
  bool evaluate_and() {
    bool result = evaluate_comparison();
    while (try_consume("and")) result = evaluate_comparison() && result;
    return result;
  }

  bool evaluate_comparison() {
    if (try_consume("(")) {
      const bool result = evaluate_or();
      try_consume(")");
      return result;
    }
    const auto left = parse_operand();
    const bool is_negated = try_consume("not");
    const std::string relation(
        try_consume("in") ? "in" : consume_prefix(text_.find_first_not_of("<>=!~")));
    const auto right = parse_operand();
    if (!left || !right) return true;
    if (relation == "in") return right->contains(*left) != is_negated;
    if (Version(*left)) return VersionRange(relation + *right).contains(Version(*left));
    return (*left == *right) == (relation == "==");
  }

  std::optional<std::string> parse_operand() {
    text_ = trim(text_);
    if (try_consume("'") || try_consume("\"")) {
      std::string text(consume_prefix(text_.find_first_of("'\"")));
      consume_prefix(1);
      return text;
    }
    const std::string_view name = consume_prefix(text_.find_first_of(" <>=!~)"));
    const Version& python = platform_->python;
    if (name == "python_version" && python) return python.get_text();
    // Assume the latest patch release.
    if ((name == "python_full_version" || name == "implementation_version") && python) {
      return python.get_text() + ".99";
    }
    if (name == "platform_machine") return std::string(to_string(platform_->cpu));
    if (name == "sys_platform") return "linux";
    if (name == "platform_system") return "Linux";
    if (name == "os_name") return "posix";
    if (name == "implementation_name") return "cpython";
    if (name == "platform_python_implementation") return "CPython";
    return std::nullopt;
  }

  std::string_view consume_prefix(size_t count) {
    const std::string_view prefix = text_.substr(0, count);
    text_.remove_prefix(prefix.size());
    return prefix;
  }

  bool try_consume(std::string_view token) {
    text_ = trim(text_);
    return text_.starts_with(token) && !consume_prefix(token.size()).empty();
  }

  std::string_view text_;
  const Platform* platform_;
};

}  // namespace

std::string normalize_package_name(std::string_view name) {
  const std::string lowercase_name = to_lowercase(name);
  const auto name_parts = split_tokens(lowercase_name, "-_.");
  return join(Strings(name_parts.begin(), name_parts.end()), "-");
}

std::string Requirement::get_exact_version() const {
  const std::string& text = range.get_text();
  if (!text.starts_with("==") || text.find_first_of("*,") != std::string::npos) return "";
  return to_lowercase(trim(text.substr(0, text.find('+')), "= v"));
}

Requirement parse_requirement(std::string_view text) {
  text = trim(text);
  const size_t marker_offset = std::min(text.find(';'), text.size());
  const size_t name_end = std::min(text.find_first_of(" \t[(<>=!~;@"), text.size());
  std::string_view range = text.substr(name_end, marker_offset - name_end);
  Requirement requirement{.name = normalize_package_name(text.substr(0, name_end)),
                          .marker = std::string(trim(text.substr(marker_offset), "; "))};
  if (const size_t extras_end = range.find(']'); extras_end != std::string_view::npos) {
    for (const std::string_view extra : split_tokens(range.substr(0, extras_end), "[, ")) {
      requirement.extras.push_back(normalize_package_name(extra));
    }
    range.remove_prefix(extras_end + 1);
  }
  range = trim(range, " \t()");
  requirement.range = VersionRange(range);
  if (range.starts_with("==") && range.contains('+')) {
    requirement.variant = to_lowercase(range.substr(range.find('+') + 1));
  }
  const auto quote_fields =
      split(text.substr(std::min(text.find("extra", marker_offset), text.size())), "'\"");
  if (quote_fields.size() > 2) {
    requirement.required_by_extra = normalize_package_name(quote_fields[1]);
  }
  return requirement;
}

bool evaluate_marker(std::string_view marker, const Platform& platform) {
  constexpr size_t k_max_marker_length = 4096;
  return marker.empty() ||
         MarkerEvaluator(marker.substr(0, k_max_marker_length), platform).evaluate_or();
}

}  // namespace cuvet
