// Replays the inputs with which the fuzzer found bugs.

#include <gtest/gtest.h>

#include "files/host_tree.hpp"
#include "fuzz/targets.hpp"
#include "support/path.hpp"

namespace cuvet::fuzz {
namespace {

constexpr const char* k_cases_directory = SOURCE_DIR "/tests/fuzz/cases";

// Returns paths of the form TARGET/NAME.
Strings list_case_paths() {
  const HostTree tree;
  Strings found;
  for (const DirectoryEntry& target : tree.list_directory(k_cases_directory)) {
    for (const DirectoryEntry& file :
         tree.list_directory(join_path(k_cases_directory, target.name))) {
      found.push_back(join_path(target.name, file.name));
    }
  }
  return found;
}

class FuzzCase : public testing::TestWithParam<std::string> {};

TEST_P(FuzzCase, DoesNotThrow) {
  const auto target =
      std::ranges::find(get_fuzz_targets(), get_parent_path(GetParam()), &FuzzTarget::name);
  ASSERT_NE(target, get_fuzz_targets().end());
  const std::string bytes =
      HostTree().read_prefix(join_path(k_cases_directory, GetParam()), 1 << 20).value();
  EXPECT_NO_THROW(target->run({bytes}));
}

INSTANTIATE_TEST_SUITE_P(Regression, FuzzCase, testing::ValuesIn(list_case_paths()),
                         [](const auto& each) {
                           return replace_all(replace_all(each.param, "/", "_"), "-", "_");
                         });

}  // namespace
}  // namespace cuvet::fuzz
