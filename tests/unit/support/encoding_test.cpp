#include "support/encoding.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

using std::string_view_literals::operator""sv;

TEST(Encoding, ByteOrderMarkSelectsEndianness) {
  EXPECT_EQ(decode_text_file("\xff\xfe\xe9\0\x3d\xd8\0\xde"sv), "\u00e9\U0001f600");
  EXPECT_EQ(decode_text_file("\xfe\xff\0\xe9\xd8\x3d\xde\0"sv), "\u00e9\U0001f600");
  EXPECT_EQ(decode_text_file("x\0y\0"sv), "x\0y\0"sv);
}

TEST(Encoding, DropsUnpairedSurrogatesAndTrailingByte) {
  EXPECT_EQ(decode_text_file("\xff\xfe\x3d\xd8x\0\0\xdey\0\x3d\xd8"sv), "xy");
  EXPECT_EQ(decode_text_file("\xff\xfe\x3d\xd8\x3d\xd8\0\xde\0\xdez"sv), "\U0001f600");
}

}  // namespace
}  // namespace cuvet
