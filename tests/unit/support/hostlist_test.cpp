#include "support/hostlist.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

TEST(Hostlist, LowerBoundSetsPadding) {
  EXPECT_EQ(format_hostlist({"gpu034", "gpu004", "gpu007", "gpu004"}), "gpu[004,007,034]");
  EXPECT_EQ(format_hostlist({"g08", "g09", "g10"}), "g[08-10]");
  EXPECT_EQ(format_hostlist({"g8", "g9", "g10", "g009", "g010"}), "g[8-10,009-010]");
  EXPECT_EQ(format_hostlist({"r1n1", "r1n2", "r2n1"}), "r1n[1-2],r2n1");
  EXPECT_EQ(format_hostlist({"g1-ib", "g2-ib", "login"}), "g1-ib,g2-ib,login");
}

}  // namespace
}  // namespace cuvet
