#include "shell/expansion.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

TEST(WordExpander, SupportsParameterExpansion) {
  const EnvironmentVariables variables{.values = {{"V", "12.1.1"}}};
  const auto expand = [&](std::string_view word) {
    return expand_word(word, variables, UnsetPolicy::treat_as_unknown);
  };
  EXPECT_EQ(expand("${V%.*}-${V%%.*}-${V#*.}-${V//./}-${V/./-}-${W:-x}").text,
            "12.1-12-1.1-1211-12-1.1-x");
  EXPECT_FALSE(expand("$W").is_certain);
  EXPECT_EQ(expand("a$(b c)").text, "a$(b c)");
}

}  // namespace
}  // namespace cuvet
