#include "support/regex.hpp"

#include <gtest/gtest.h>

#include "support/parallel.hpp"

namespace cuvet {
namespace {

TEST(Regex, FirstUseIsThreadSafeForOriginalAndCopy) {
  for (int iteration = 0; iteration < 100; ++iteration) {
    const std::vector<Regex> copies(2, Regex("sm_([0-9]+)"));
    parallel_for(8,
                 [&](size_t index) { EXPECT_EQ(copies[index % 2].find_capture("sm_86"), "86"); });
  }
}

}  // namespace
}  // namespace cuvet
