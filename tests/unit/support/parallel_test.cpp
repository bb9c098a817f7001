#include "support/parallel.hpp"

#include <gtest/gtest.h>

#include <atomic>

namespace cuvet {
namespace {

TEST(Parallel, NestedLoopsVisitEachIndexOnce) {
  std::vector<std::atomic<int>> visits(400);
  parallel_for(20, [&](size_t outer) {
    parallel_for(20, [&](size_t inner) { ++visits[outer * 20 + inner]; });
  });
  for (const auto& count : visits) EXPECT_EQ(count, 1);
}

}  // namespace
}  // namespace cuvet
