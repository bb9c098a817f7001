#include <gtest/gtest.h>

#include "data/tables.hpp"
#include "knowledge/cuda.hpp"
#include "knowledge/gpus.hpp"
#include "knowledge/rule_docs.hpp"

namespace cuvet {
namespace {

bool runs(std::string_view target, int gpu) {
  const ImageKind kind = target.starts_with("sm") ? ImageKind::cubin : ImageKind::ptx;
  return can_run_on_gpu({.kind = kind, .arch = *Arch::parse(target)}, {gpu});
}

TEST(Images, CubinRunsOnLaterMinorsOfItsMajor) {
  EXPECT_TRUE(runs("sm_86", 89));
  EXPECT_TRUE(runs("sm_120", 121));
  EXPECT_FALSE(runs("sm_86", 80));
  EXPECT_FALSE(runs("sm_75", 80));
  EXPECT_FALSE(runs("sm_100", 120));
}

TEST(Images, PtxRunsOnAnyLaterGpu) {
  EXPECT_TRUE(runs("compute_70", 120));
  EXPECT_TRUE(runs("compute_80", 87));
  EXPECT_FALSE(runs("compute_90", 89));
}

TEST(Images, SuffixesRestrictCompatibility) {
  EXPECT_TRUE(runs("sm_90a", 90));
  EXPECT_FALSE(runs("compute_90a", 100));
  EXPECT_FALSE(runs("sm_120a", 121));
  EXPECT_TRUE(runs("sm_100f", 103));
  EXPECT_FALSE(runs("sm_103f", 100));
  EXPECT_FALSE(runs("compute_100f", 120));
  EXPECT_FALSE(runs("compute_100f", 110));
}

TEST(Images, TegraSharesNoCubinsWithDesktops) {
  EXPECT_FALSE(runs("sm_80", 87));
  EXPECT_FALSE(runs("sm_87", 89));
  EXPECT_FALSE(runs("sm_101", 103));
  EXPECT_TRUE(runs("compute_101a", 110));
}

TEST(Drivers, MinorVersionCompatibilityStartsWithCuda11) {
  EXPECT_EQ(get_minimum_runtime_driver({10, 2}).to_string(), "440.33");
  EXPECT_EQ(get_minimum_runtime_driver({11, 8}).to_string(), "450.80.02");
  EXPECT_EQ(get_minimum_runtime_driver({12, 9}).to_string(), "525");
  EXPECT_EQ(get_minimum_runtime_driver({13, 99}).to_string(), "580");
  EXPECT_TRUE(get_minimum_runtime_driver({99, 0}).is_beyond_table);
}

std::string find_capability(std::string_view name) {
  const GpuMatch match = find_gpu(name);
  return match.gpu ? match.gpu->arch.format_dotted() : match.is_ambiguous ? "ambiguous" : "unknown";
}

TEST(GpuNames, ResolveInformalSpellings) {
  const std::map<std::string, std::string> expected{{"3090", "8.6"},
                                                    {"rtx3090", "8.6"},
                                                    {"A100-SXM4-80GB", "8.0"},
                                                    {"RTX Ada 6000", "8.9"},
                                                    {"DGX Spark", "12.1"},
                                                    {"GTX1080Ti", "6.1"},
                                                    {"4070tisuper", "8.9"},
                                                    {"h100pcie", "9.0"},
                                                    {"NVIDIA A10-24Q", "8.6"},
                                                    {"a 100", "8.0"},
                                                    {"NVIDIA GeForce RTX 4090 Laptop GPU", "8.9"},
                                                    {"Tesla V100-PCIE-32GB", "7.0"},
                                                    {"orin", "8.7"},
                                                    {"nano", "5.3"},
                                                    {"Quadro RTX 6000", "7.5"},
                                                    {"RTX PRO 6000", "12.0"},
                                                    {"3050", "8.6"},
                                                    {"gtx 750", "5.0"},
                                                    {"titan rtx", "7.5"},
                                                    {"10de:2204", "8.6"},
                                                    {"0x220410DE", "8.6"},
                                                    {"8.6", "8.6"},
                                                    {"sm_90a", "9.0"},
                                                    {"120", "12.0"},
                                                    {"rtx 6000", "ambiguous"},
                                                    {"titan x", "ambiguous"},
                                                    {"rtx 3909", "unknown"},
                                                    {"", "unknown"}};
  for (const auto& [name, capability] : expected) {
    EXPECT_EQ(find_capability(name), capability) << name;
  }
}

TEST(GpuNames, MisspelledNameSuggestsClosestMatch) {
  EXPECT_EQ(find_gpu("309").suggestions, Strings{"GeForce RTX 3090 (8.6)"});
}

TEST(GpuNames, EachRowIsFoundByItsName) {
  std::multimap<std::string, Arch> rows;
  for (const data::GpuRow& row : data::k_gpus.gpus) rows.emplace(row.name, *Arch::parse(row.cc));
  for (const auto& [name, arch] : rows) {
    EXPECT_NE(find_generation(arch), nullptr) << name;
    EXPECT_EQ(find_capability(name), rows.count(name) == 1 ? arch.format_dotted() : "ambiguous")
        << name;
  }
}

TEST(Ids, RuleIdsIndexTheRuleDocs) {
  for (const RuleDoc& rule_doc : get_rule_docs()) {
    EXPECT_EQ(find_rule_id(to_string(rule_doc.id)), rule_doc.id);
    EXPECT_EQ(&get_rule_doc(rule_doc.id), &rule_doc);
  }
  EXPECT_TRUE(get_rule_doc(RuleId::no_kernel_image).depends_on_gpu);
  EXPECT_FALSE(get_rule_doc(RuleId::driver_missing).depends_on_gpu);
}

TEST(Ids, UnknownNamesAreNotFound) {
  EXPECT_FALSE(find_rule_id("no_kernel_image"));
  EXPECT_FALSE(find_log_fact_id(""));
  EXPECT_FALSE(find_node_fix_id("load"));
}

}  // namespace
}  // namespace cuvet
