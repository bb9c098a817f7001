#include "live/probe_results.hpp"

#include <gtest/gtest.h>

#include "support/format.hpp"

namespace cuvet {
namespace {

TEST(NvmlOutput, RecoveryActionsRequireReset) {
  std::vector<int> actions;
  for (int action = 0; action <= 7; ++action) {
    Node node;
    const std::string output =
        format_string("gpu\t0\naddress\t0000:0a:00.0\nrecovery\t{}\n", action);
    apply_nvml_output(parse_probe_output({.output = output}, Seconds(1)), {}, node);
    if (node.gpus.at(0).state->needs_reset) actions.push_back(action);
  }
  EXPECT_EQ(actions, (std::vector{1, 2, 4, 6, 7}));
}

}  // namespace
}  // namespace cuvet
