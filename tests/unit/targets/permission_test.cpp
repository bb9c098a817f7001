#include <gtest/gtest.h>

#include "binary/summary.hpp"
#include "snapshot/snapshot.hpp"

namespace cuvet {
namespace {

TEST(PermissionError, FlagSurvivesSnapshotRoundTrip) {
  Snapshot snapshot{.software = SavedSoftware()};
  auto& binaries = snapshot.software->inventory.binaries;
  record_read_error(binaries["/denied"], PermissionError("permission denied"));
  record_read_error(binaries["/loop"], ReadError("symbolic link loop"));
  for (const Snapshot& copy : {snapshot, parse_snapshot(to_json(snapshot))}) {
    EXPECT_TRUE(copy.software->inventory.binaries.at("/denied").is_permission_denied);
    EXPECT_FALSE(copy.software->inventory.binaries.at("/loop").is_permission_denied);
  }
}

}  // namespace
}  // namespace cuvet
