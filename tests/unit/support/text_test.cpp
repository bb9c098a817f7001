#include "support/text.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

TEST(Text, EscapesOnlyUnprintableBytes) {
  EXPECT_EQ(escape_unprintable("caf\xc3\xa9"), "caf\xc3\xa9");
  EXPECT_EQ(escape_unprintable("\x1b[2J\n"), "\\x1b[2J\\x0a");
  EXPECT_EQ(escape_unprintable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(escape_unprintable("\xff\xc3"), "\\xff\\xc3");
}

}  // namespace
}  // namespace cuvet
