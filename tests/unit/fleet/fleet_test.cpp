#include <gtest/gtest.h>

#include "fleet/node_job.hpp"
#include "fleet/sinfo.hpp"
#include "support/errors.hpp"

namespace cuvet {
namespace {

TEST(Sinfo, MergesPartitionsAndCountsGpus) {
  const auto nodes = parse_sinfo(
      "a1|long|up|mixed-|512000|gpu:a100:2(S:0,2),gpu:1g.5gb:7,shard:6|none\n"
      "a1|gpu*|up|mixed-|512000|gpu:a100:2(S:0,2),gpu:1g.5gb:7,shard:6|none\n"
      "b1|gpu*|up|drained|1|gpu:4,gpumem:80|fan | ticket\nsecond line\n"
      "c1|cpu|down|idle~|1|(null)|none\n"
      "../d|gpu|up|idle|1|gpu:1|none\n");
  ASSERT_EQ(nodes.size(), 3);
  EXPECT_EQ(nodes[0].gpu_count, 9);
  EXPECT_EQ(nodes[0].partitions, (Strings{"gpu", "long"}));
  EXPECT_EQ(nodes[0].get_unavailable_reason(), "");
  EXPECT_EQ(nodes[1].gpu_count, 4);
  EXPECT_EQ(nodes[1].get_unavailable_reason(), "it is drained: fan | ticket");
  EXPECT_TRUE(nodes[2].is_powered_down());
  EXPECT_EQ(nodes[2].get_unavailable_reason(), "its partition accepts no jobs");
}

std::string get_extraction_error(const std::string& output) {
  try {
    return extract_snapshot_json(output, "", "a1");
  } catch (const ReadError& error) {
    return error.what();
  }
}

TEST(NodeJob, InvalidOutputThrowsWithReason) {
  EXPECT_TRUE(
      get_extraction_error("cuvet-is-on ppc64le\n").contains("its CPU architecture is ppc64le"));
  const std::string start = "Welcome\ncuvet-is-on " + make_node_command().at(4) + "\n";
  EXPECT_EQ(get_extraction_error(start + "{\n\"machine\": <\n}\n"),
            "the job's snapshot is invalid: corrupt snapshot: invalid JSON");
  EXPECT_EQ(get_extraction_error(start + "{\n\"format\": \"cuvet-snapshot\","),
            "the job's snapshot is invalid: corrupt snapshot: truncated or not JSON");
}

}  // namespace
}  // namespace cuvet
