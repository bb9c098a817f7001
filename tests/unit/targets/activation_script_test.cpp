#include "targets/activation_script.hpp"

#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace cuvet {
namespace {

Strings list_assignments(std::string_view script) {
  Strings assignments;
  for (const VariableAssignment& assignment : read_assignments(script, "a.sh")) {
    assignments.push_back(assignment.name + "=" + assignment.value);
  }
  return assignments;
}

TEST(ActivationScript, ReadsEachOperandOfExport) {
  EXPECT_EQ(list_assignments("export A=1 B C='x\ny' # comment\n"), (Strings{"A=1", "C='x\ny'"}));
}

TEST(ActivationScript, SkipsFunctionsHereDocumentsAndCommandPrefixes) {
  EXPECT_EQ(
      list_assignments("f() { A=1; }\ncat <<END\nB=1\nEND\nC=1 program\n[ -d x ] && D=1\nE=1\n"),
      Strings{"E=1"});
}

TEST(ActivationScript, SyntaxErrorThrows) {
  EXPECT_THROW(list_assignments("A='1\n"), ReadError);
}

}  // namespace
}  // namespace cuvet
