#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

// Dotted numbers, ordered field by field with missing fields as 0. An empty version means
// "unknown" and sorts before every known version.
class Version {
 public:
  Version() = default;
  // Parses the leading numbers of `text`: "2.5.1+cu124" is 2.5.1. Empty without a leading digit.
  explicit Version(std::string_view text);
  Version(int major, int minor);

  explicit operator bool() const { return size_ > 0; }
  // Both are clamped to `k_max_field_value`, so that arithmetic on them cannot overflow.
  [[nodiscard]] int major() const { return std::min(fields_[0], k_max_field_value); }
  [[nodiscard]] int minor() const { return std::min(fields_[1], k_max_field_value); }
  [[nodiscard]] size_t size() const { return size_; }
  // The original spelling, which preserves a driver's leading zeros: 450.80.02.
  [[nodiscard]] const std::string& get_text() const { return text_; }
  [[nodiscard]] Version get_leading_fields(size_t field_count) const;
  [[nodiscard]] Version get_major_minor() const { return get_leading_fields(2); }
  // Compares only the fields that this version has, so driver "525" is at least 525.60.13.
  [[nodiscard]] bool is_at_least(const Version& minimum) const {
    return *this >= minimum.get_leading_fields(size_);
  }

  std::strong_ordering operator<=>(const Version& other) const { return fields_ <=> other.fields_; }
  bool operator==(const Version& other) const { return fields_ == other.fields_; }

 private:
  static constexpr int k_max_field_value = 1'000'000;

  std::array<int, 4> fields_{};
  size_t size_ = 0;
  std::string text_;
};

// N for the version text "1.2.postN", -1 for a pre-release such as "1.2rc1", and otherwise 0.
int parse_suffix_order(std::string_view text);

// Comma-separated pip version specifiers: ">=1.14,<2.1", "==12.*", "~=9.0". An empty range contains
// every version.
class VersionRange {
 public:
  VersionRange() = default;
  explicit VersionRange(std::string_view text);

  // `post_release` is the N of the candidate's `.postN` suffix, or 0.
  [[nodiscard]] bool contains(const Version& version, int post_release = 0) const;
  // Empty when there is no lower bound.
  [[nodiscard]] Version get_lower_bound() const;
  [[nodiscard]] const std::string& get_text() const { return text_; }

 private:
  struct Bound {
    std::string relation;
    Version version;
    bool has_wildcard = false;
    int suffix_order = 0;  // N for `.postN`, and -1 for a pre-release
    [[nodiscard]] bool contains(const Version& candidate, int post_release) const;
  };
  std::vector<Bound> bounds_;
  std::string text_;
};

}  // namespace cuvet
