#include "binary/byte_search.hpp"

#include <gtest/gtest.h>

#include <random>

namespace cuvet {
namespace {

TEST(ByteSearches, FindPatternAtEveryOffset) {
  const ByteSearch search{"abcd", "a..d.", "zzzz"};
  std::mt19937 random(1);  // NOLINT(*-generator-seed): the same cases each time
  for (size_t offset = 0; offset < 2100; ++offset) {
    std::string bytes(offset + random() % 600, ' ');
    for (char& c : bytes) c = "adxy"[random() % 4];  // many near misses
    bytes.insert(offset, "a..d.");
    ASSERT_EQ(search.find(bytes).offset, offset);
    ASSERT_FALSE(search.find(std::string_view(bytes).substr(0, offset + 4)));
  }
}

}  // namespace
}  // namespace cuvet
