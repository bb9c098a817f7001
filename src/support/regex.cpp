#include "support/regex.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <mutex>

namespace cuvet {

struct Regex::CompileCache {
  std::once_flag once_flag;
  std::unique_ptr<const RE2> expression;
};

Regex::Regex(std::string pattern)
    : pattern_(std::move(pattern)), cache_(std::make_shared<CompileCache>()) {}

const RE2& Regex::get_compiled() const {
  std::call_once(cache_->once_flag, [this] {
    // Latin-1 matches bytewise, so input that is not valid UTF-8 can match too.
    RE2::Options options(RE2::Latin1);
    options.set_case_sensitive(false);
    options.set_log_errors(false);
    cache_->expression = std::make_unique<RE2>(pattern_, options);
  });
  return *cache_->expression;
}

bool Regex::is_valid() const {
  return get_compiled().ok();
}

bool Regex::has_match(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, get_compiled());
}

std::vector<std::string_view> Regex::find_captures(std::string_view text, size_t max_count) const {
  std::vector<std::string_view> captures;
  std::vector<re2::StringPiece> groups(get_compiled().NumberOfCapturingGroups() + 1);
  for (size_t offset = 0;
       offset <= text.size() && captures.size() < max_count &&
       get_compiled().Match({text.data(), text.size()}, offset, text.size(), RE2::UNANCHORED,
                            groups.data(), static_cast<int>(groups.size()));) {
    const auto group = std::find_if(groups.begin() + 1, groups.end(), [](const auto& submatch) {
      return submatch.data() != nullptr;
    });
    const re2::StringPiece capture = group == groups.end() ? groups.front() : *group;
    captures.emplace_back(capture.data(), capture.size());
    offset = std::max<size_t>(offset + 1, capture.data() + capture.size() - text.data());
  }
  return captures;
}

std::optional<std::map<std::string, std::string>> Regex::match_named_groups(
    std::string_view text) const {
  std::vector<re2::StringPiece> submatches(get_compiled().NumberOfCapturingGroups() + 1);
  if (!get_compiled().Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_BOTH,
                            submatches.data(), static_cast<int>(submatches.size()))) {
    return std::nullopt;
  }
  std::map<std::string, std::string> groups;
  for (const auto& [name, index] : get_compiled().NamedCapturingGroups()) {
    groups[name] = std::string(submatches[index]);
  }
  return groups;
}

std::string_view Regex::find_capture(std::string_view text) const {
  const auto captures = find_captures(text, 1);
  return captures.empty() ? std::string_view() : captures.front();
}

}  // namespace cuvet
