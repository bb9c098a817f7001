#include "resolve/activation.hpp"

#include <gtest/gtest.h>

#include "targets/activation_script.hpp"

namespace cuvet {
namespace {

EnvironmentVariables activate_with_script(const std::string& text) {
  const PythonEnvironment environment{.kind = PythonEnvironment::Kind::conda,
                                      .prefix = "/env",
                                      .activation_assignments = read_assignments(text, "a.sh")};
  return activate_environment(environment, {.values = {{"PATH", "/bin"}, {"HOME", "/home/me"}}});
}

TEST(Activation, ExpandsAssignments) {
  const EnvironmentVariables variables = activate_with_script(
      "# export A=commented\r\n"
      "export B=\"$CONDA_PREFIX/lib${B:+:$B}\"  # a remark\r\n"
      "C='$not' \r\nexport D=~/x\nE=${NOTHING:-other}\nundo() {\n  B=undone\n}\n");
  EXPECT_EQ(variables.get_value("PATH"), "/env/bin:/bin");
  EXPECT_EQ(variables.get_value("A"), "");
  EXPECT_EQ(variables.get_value("B"), "/env/lib");
  EXPECT_EQ(variables.get_value("C"), "$not");
  EXPECT_EQ(variables.get_value("D"), "/home/me/x");
  EXPECT_EQ(variables.get_value("E"), "other");
  EXPECT_TRUE(variables.uncertain.empty());
}

TEST(Activation, CommandSubstitutionIsUncertain) {
  const EnvironmentVariables variables =
      activate_with_script("P=$(dirname x)\nexport LD_LIBRARY_PATH=$P/lib\n");
  EXPECT_TRUE(variables.uncertain.contains("LD_LIBRARY_PATH"));
}

}  // namespace
}  // namespace cuvet
