#include "facts/version.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

TEST(Versions, CompareNumerically) {
  EXPECT_LT(Version("9.2"), Version("10.0"));
  EXPECT_LT(Version("2.9.1"), Version("2.10"));
  EXPECT_EQ(Version("2.5.1+cu124"), Version("2.5.1"));
  EXPECT_FALSE(Version("None"));
  EXPECT_FALSE(Version("99999999999999999999"));
}

TEST(Versions, BranchIsAtLeastEachOfItsReleases) {
  EXPECT_TRUE(Version("450").is_at_least(Version("450.80.02")));
  EXPECT_FALSE(Version("450.51").is_at_least(Version("450.80.02")));
}

TEST(Versions, RangesUsePipSyntax) {
  EXPECT_TRUE(VersionRange(">=1.14, <2.1").contains(Version("2.0.4")));
  EXPECT_FALSE(VersionRange(">=1.14, <2.1").contains(Version("2.1.0")));
  EXPECT_TRUE(VersionRange("==3.3.*").contains(Version("3.3.1")));
  EXPECT_FALSE(VersionRange("~=9.1").contains(Version("10.0")));
  EXPECT_EQ(VersionRange("<10.0,>=9.10.2").get_lower_bound(), Version("9.10.2"));
}

}  // namespace
}  // namespace cuvet
