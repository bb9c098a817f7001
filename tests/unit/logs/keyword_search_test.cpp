#include "logs/keyword_search.hpp"

#include <gtest/gtest.h>

#include "knowledge/failures.hpp"
#include "logs/line_sampler.hpp"
#include "tests/support/seeded_random.hpp"

namespace cuvet {
namespace {

TEST(KeywordSearch, MatchesNaiveSearch) {
  const Strings& keywords = get_failure_patterns().keywords;
  const KeywordSearch search(keywords);
  SeededRandom random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (size_t count = random.next_below(24); count > 0; --count) {
      const std::string word = random.choose(keywords).substr(0, random.next_below(6));
      text += random.next_below(2) == 0 ? word : to_uppercase(word);
      text.append(random.next_below(8), static_cast<char>(random.next_below(256)));
    }
    const size_t start = random.next_below(text.size() + 1);
    size_t expected = std::string::npos;
    for (const std::string& word : keywords) {
      expected = std::min(expected, to_lowercase(text).find(word, start));
    }
    EXPECT_EQ(search.find(text, start), expected) << text;
  }
}

TEST(LineSampler, TakesALimitedNumberOfDistinctLinesForEachTemplate) {
  LineSampler sampler;
  for (size_t index = 0; index < LineSampler::k_max_sample_count; ++index) {
    const std::string line = "step " + std::to_string(index) + " on GPU";
    EXPECT_TRUE(sampler.add_sample(line));
    EXPECT_FALSE(sampler.add_sample(line));
  }
  EXPECT_FALSE(sampler.is_new("step 9f3a on GPU"));
  EXPECT_TRUE(sampler.is_new("step 1 not on GPU"));
}

}  // namespace
}  // namespace cuvet
