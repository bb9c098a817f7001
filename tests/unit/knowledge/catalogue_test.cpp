#include "knowledge/catalogue.hpp"

#include <gtest/gtest.h>

#include "data/tables.hpp"

namespace cuvet {
namespace {

class BuiltinCatalogue : public testing::Test {
 protected:
  CatalogueView catalogue{make_builtin_catalogue()};
};

TEST_F(BuiltinCatalogue, EachRowIsCataloguedAndHasValidTargets) {
  for (const data::ReleaseRow& row : data::k_releases.releases) {
    SCOPED_TRACE(testing::Message() << row.package << " " << row.versions);
    const Ecosystem ecosystem = row.from.starts_with("conda:") ? Ecosystem::conda : Ecosystem::pip;
    EXPECT_TRUE(catalogue.contains(std::string(row.package), ecosystem));
    EXPECT_EQ(row.targets.empty(), parse_target_images(row.targets).empty());
  }
}

TEST_F(BuiltinCatalogue, PatternsCoverPipVariantsWithoutRows) {
  EXPECT_TRUE(catalogue.contains("cupy-cuda99x", Ecosystem::pip));
  EXPECT_FALSE(catalogue.contains("cupy-cuda99x", Ecosystem::conda));
  EXPECT_FALSE(catalogue.contains("numpy", Ecosystem::pip));
}

TEST_F(BuiltinCatalogue, EachImageFitsARow) {
  for (const data::ImageRow& row : data::k_images.images) {
    const std::string_view name = row.example.empty() ? row.name : row.example;
    EXPECT_TRUE(catalogue.find_image(name)) << name;
  }
  for (const std::string& name : catalogue.list_recommended_images()) {
    EXPECT_TRUE(catalogue.find_image(name)) << name;
  }
  EXPECT_EQ(catalogue.find_image("docker.io/nvidia/cuda:12.1.1-cudnn8-devel-ubuntu22.04@sha256:0")
                ->cudnn.major(),
            8);
}

TEST(Markers, FollowPep508) {
  const Platform platform{.python = {3, 10}};
  EXPECT_TRUE(evaluate_marker(
      "python_version >= '3.9' and (os_name == 'nt' or 'linux' in sys_platform)", platform));
  EXPECT_TRUE(evaluate_marker("'3.9' < python_version", platform));
  EXPECT_FALSE(
      evaluate_marker("python_full_version < \"3.9\" or platform_system != 'Linux'", platform));
  EXPECT_FALSE(evaluate_marker("sys_platform not in 'linux darwin'", platform));
}

}  // namespace
}  // namespace cuvet
