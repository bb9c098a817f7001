#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace re2 {
class RE2;
}

namespace cuvet {

// A case-insensitive RE2 regular expression, compiled on first use. Thread-safe; copies share
// the compiled expression.
class Regex {
 public:
  Regex() : Regex(std::string()) {}
  explicit Regex(std::string pattern);

  [[nodiscard]] bool empty() const { return pattern_.empty(); }
  [[nodiscard]] bool is_anchored() const { return pattern_.starts_with('^'); }
  [[nodiscard]] bool is_valid() const;
  [[nodiscard]] bool has_match(std::string_view text) const;
  // For each of up to `max_count` matches, returns the first participating capture group, or the
  // entire match if there is none. The views point into `text`.
  [[nodiscard]] std::vector<std::string_view> find_captures(std::string_view text,
                                                            size_t max_count = 16) const;
  // Like `find_captures` for the first match. Returns an empty view if there is no match.
  [[nodiscard]] std::string_view find_capture(std::string_view text) const;

  // Returns the named capture groups, or nullopt unless the expression matches all of `text`.
  [[nodiscard]] std::optional<std::map<std::string, std::string>> match_named_groups(
      std::string_view text) const;

 private:
  struct CompileCache;

  [[nodiscard]] const re2::RE2& get_compiled() const;

  std::string pattern_;
  std::shared_ptr<CompileCache> cache_;
};

}  // namespace cuvet
