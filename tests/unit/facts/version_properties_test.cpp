// Compares the order of random versions with the lexical order of their zero-padded numbers.

#include <gtest/gtest.h>

#include <climits>

#include "facts/version.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "tests/support/seeded_random.hpp"

namespace cuvet {
namespace {

constexpr unsigned k_version_seed_count = 20000;

struct VersionSample {
  std::vector<int> numbers;
  std::string text;

  explicit VersionSample(SeededRandom& random) {
    Strings fields;
    for (size_t left = 1 + random.next_below(4); left > 0; --left) {
      // Few, so that ties are common, and of several lengths, so that text would sort wrongly.
      numbers.push_back(random.choose<int>({0, 0, 2, 9, 10, 104, 2147483647}));
      fields.push_back((random.next_below(5) == 0 ? "0" : "") + std::to_string(numbers.back()));
    }
    text = join(fields, ".");
  }

  [[nodiscard]] std::string get_sort_key(size_t fields = 4) const {
    std::string padded;
    for (size_t index = 0; index < fields; ++index) {
      padded += format_string("{:010}", index < numbers.size() ? numbers[index] : 0);
    }
    return padded;
  }
};

// As PEP 440 defines each operator.
bool satisfies_bound(const std::string& relation, const VersionSample& bound,
                     const VersionSample& version) {
  const auto order = version.get_sort_key() <=> bound.get_sort_key();
  const auto has_same_prefix = [&](size_t fields) {
    return version.get_sort_key(fields) == bound.get_sort_key(fields);
  };
  if (relation == "~=") return std::is_gteq(order) && has_same_prefix(bound.numbers.size() - 1);
  if (relation.ends_with('*')) return has_same_prefix(bound.numbers.size()) == (relation == "==*");
  if (std::is_eq(order)) return contains(Strings{"==", "<=", ">="}, relation);
  return relation == "!=" || relation[0] == (std::is_lt(order) ? '<' : '>');
}

TEST(RandomVersions, CompareByNumericComponents) {
  for (unsigned seed = 0; seed < k_version_seed_count; ++seed) {
    SeededRandom random(seed);
    const VersionSample a(random);
    const VersionSample b(random);
    const Version left(a.text + random.choose<std::string>({"", "+cu124", ".post1", "-1ubuntu2"}));
    const Version right(b.text);
    SCOPED_TRACE(a.text + " and " + b.text);
    ASSERT_EQ(left.get_text(), a.text);
    ASSERT_LE(std::max(left.major(), left.minor()), INT_MAX / 1000);  // room for arithmetic
    ASSERT_EQ(left <=> right, a.get_sort_key() <=> b.get_sort_key());
    ASSERT_EQ(left == right, a.get_sort_key() == b.get_sort_key());
    ASSERT_EQ(left.is_at_least(right),
              a.get_sort_key(a.numbers.size()) >= b.get_sort_key(a.numbers.size()));
    ASSERT_EQ(left.get_major_minor() <=> right.get_major_minor(),
              a.get_sort_key(2) <=> b.get_sort_key(2));
  }
}

TEST(RandomVersions, RangeContainsVersionIfAllBoundsMatch) {
  unsigned contained_count = 0;
  for (unsigned seed = 0; seed < k_version_seed_count; ++seed) {
    SeededRandom random(seed);
    const VersionSample version(random);
    Strings clauses;
    bool is_allowed = true;
    for (size_t left = random.next_below(3) + 1; left > 0; --left) {
      const VersionSample bound(random);
      const auto relation =
          random.choose<std::string>({"==", "!=", "<", "<=", ">", ">=", "~=", "==*", "!=*"});
      if (relation == "~=" && bound.numbers.size() == 1) continue;  // which PEP 440 forbids
      clauses.push_back(relation.substr(0, 2) + random.choose<std::string>({"", " "}) + bound.text +
                        (relation.ends_with('*') ? ".*" : ""));
      is_allowed = is_allowed && satisfies_bound(relation, bound, version);
    }
    const VersionRange range(join(clauses, random.choose<std::string>({",", ", "})));
    SCOPED_TRACE(version.text + " in " + range.get_text());
    ASSERT_EQ(range.contains(Version(version.text)), is_allowed);
    if (!is_allowed) continue;
    ++contained_count;
    ASSERT_LE(range.get_lower_bound(), Version(version.text));
  }
  EXPECT_GT(contained_count, k_version_seed_count / 10);
}

}  // namespace
}  // namespace cuvet
