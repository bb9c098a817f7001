#include "facts/version.hpp"

#include <charconv>

#include "support/text.hpp"

namespace cuvet {

Version::Version(std::string_view text) {
  size_t start = 0;
  size_t end = 0;
  while (size_ < fields_.size() && start < text.size() && is_digit(text[start])) {
    const auto [number_end, error] = std::from_chars(&text[start], text.end(), fields_.at(size_));
    if (error != std::errc()) break;
    ++size_;
    end = static_cast<size_t>(number_end - text.begin());
    if (end == text.size() || text[end] != '.') break;
    start = end + 1;
  }
  text_ = text.substr(0, end);
}

Version::Version(int major, int minor)
    : fields_{major, minor}, size_(2), text_(std::to_string(major) + "." + std::to_string(minor)) {}

Version Version::get_leading_fields(size_t field_count) const {
  if (field_count >= size_) return *this;
  size_t end = 0;
  for (size_t field_index = 0; field_index < field_count; ++field_index) {
    end = text_.find('.', end + 1);
  }
  return Version(std::string_view(text_).substr(0, end));
}

int parse_suffix_order(std::string_view text) {
  const std::string suffix =
      to_lowercase(trim(text.substr(Version(text).get_text().size()), ".-_"));
  if (suffix.starts_with("post")) return Version(trim(suffix, "post.-_")).major();
  return matches_any_glob({"a*", "b*", "rc*", "dev*"}, suffix) ? -1 : 0;
}

VersionRange::VersionRange(std::string_view text) : text_(text) {
  for (std::string_view clause : split_tokens(text, ",")) {
    clause = trim(clause);
    const size_t version_offset = std::min(clause.find_first_not_of("<>=!~"), clause.size());
    const std::string_view version_text = trim(clause.substr(version_offset), " \tv");
    const Version version(version_text);
    if (!version) continue;
    bounds_.push_back({std::string(clause.substr(0, version_offset)), version,
                       clause.ends_with('*'), parse_suffix_order(version_text)});
  }
}

bool VersionRange::Bound::contains(const Version& candidate, int post_release) const {
  const bool is_inclusive = relation.size() > 1;
  if (candidate == version && !has_wildcard) {
    // PEP 440: `>1.0` excludes the post-releases of 1.0, and `<=1.0` excludes them too.
    if (relation == ">") return suffix_order != 0 && post_release > suffix_order;
    if (relation == "<") return post_release < suffix_order;
    if (relation == "<=") return post_release <= suffix_order;
    if (relation == "!=") return post_release != suffix_order;
  }
  if (relation.starts_with('>')) return is_inclusive ? candidate >= version : candidate > version;
  if (relation.starts_with('<')) return is_inclusive ? candidate <= version : candidate < version;
  if (relation.starts_with('~')) {
    const size_t fixed_field_count = version.size() - 1;
    return candidate >= version && candidate.get_leading_fields(fixed_field_count) ==
                                       version.get_leading_fields(fixed_field_count);
  }
  const bool is_equal =
      has_wildcard ? candidate.get_leading_fields(version.size()) == version : candidate == version;
  return is_equal != relation.starts_with('!');
}

bool VersionRange::contains(const Version& version, int post_release) const {
  return std::ranges::all_of(
      bounds_, [&](const Bound& bound) { return bound.contains(version, post_release); });
}

Version VersionRange::get_lower_bound() const {
  const Version* lower_bound = nullptr;
  for (const Bound& bound : bounds_) {
    if (bound.relation.starts_with('<') || bound.relation.starts_with('!')) continue;
    if (lower_bound == nullptr || bound.version > *lower_bound) lower_bound = &bound.version;
  }
  return lower_bound == nullptr ? Version() : *lower_bound;
}

}  // namespace cuvet
