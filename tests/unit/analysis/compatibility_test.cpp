// Random modules, against the rules of "Binary Compatibility" and "PTX Compatibility" in NVIDIA's
// programming guide. Tegra, which has rules of its own, is tested in knowledge/knowledge_test.cpp.

#include "analysis/compatibility.hpp"

#include <gtest/gtest.h>

#include <set>

#include "tests/support/seeded_random.hpp"

namespace cuvet {
namespace {

constexpr unsigned k_image_seed_count = 5000;

Arch make_random_gpu(SeededRandom& random) {
  return {random.choose<int>({50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120, 121})};
}

CodeImage make_random_image(SeededRandom& random) {
  using enum ImageKind;
  CodeImage image{random.choose<ImageKind>({cubin, cubin, cubin, ptx, ptx, lto}),
                  make_random_gpu(random)};
  const size_t suffix_count = image.arch.number >= 100 ? 3 : image.arch.number == 90 ? 2 : 1;
  image.arch.suffix =
      std::array{Arch::Suffix::none, Arch::Suffix::specific, Arch::Suffix::family}.at(
          random.next_below(suffix_count));
  return image;
}

ModuleGroup make_random_module(SeededRandom& random) {
  ModuleGroup group{.module_count = 1 + random.next_below(20)};
  for (size_t left = 1 + random.next_below(6); left > 0; --left) {
    group.images.push_back({make_random_image(random), group.module_count, 100});
  }
  return group;
}

ImagePolicy make_random_policy(SeededRandom& random) {
  return {random.next_below(5) == 0 ? "CUDA_FORCE_PTX_JIT" : "",
          random.next_below(5) == 0 ? "CUDA_DISABLE_PTX_JIT" : ""};
}

// The GPU's own target first, and then each older one, for cubins and then for PTX.
std::optional<std::pair<ImageKind, int>> predict_driver_selection(const ModuleGroup& group,
                                                                  Arch gpu,
                                                                  const ImagePolicy& policy) {
  for (const ImageKind kind : {ImageKind::cubin, ImageKind::ptx}) {
    if (!(kind == ImageKind::cubin ? policy.cubins_disabled_by : policy.ptx_disabled_by).empty()) {
      continue;
    }
    for (int number = gpu.number; number > 0; --number) {
      const bool is_family = number / 10 == gpu.major();
      std::set<Arch> compatible_archs;
      if (is_family || kind == ImageKind::ptx) compatible_archs.insert({number});
      if (is_family) compatible_archs.insert({number, Arch::Suffix::family});
      if (number == gpu.number) compatible_archs.insert({number, Arch::Suffix::specific});
      const auto is_compatible = [&](const ImageStatistics& statistics) {
        return statistics.image.kind == kind && compatible_archs.contains(statistics.image.arch);
      };
      if (std::ranges::any_of(group.images, is_compatible)) return std::pair(kind, number);
    }
  }
  return std::nullopt;
}

CodeCompatibility compute_code_compatibility(const GpuCode& code, Arch gpu,
                                             const ImagePolicy& policy) {
  const Binary binary{.path = "/app", .contents = BinaryContents{code}};
  return compute_compatibility(CodeUnit({&binary}, ""), gpu, policy);
}

TEST(RandomModule, SelectedImageMatchesDriverRules) {
  std::set<std::optional<ImageKind>> outcomes;
  for (unsigned seed = 0; seed < k_image_seed_count; ++seed) {
    SCOPED_TRACE(seed);
    SeededRandom random(seed);
    const Arch gpu = make_random_gpu(random);
    const ImagePolicy policy = make_random_policy(random);
    ModuleGroup group = make_random_module(random);
    const auto expected = predict_driver_selection(group, gpu, policy);
    outcomes.insert(expected ? std::optional(expected->first) : std::nullopt);
    const ImageStatistics* selected = select_image(group, gpu, policy);
    ASSERT_EQ(selected != nullptr, expected.has_value());
    if (selected == nullptr) continue;
    const CodeImage image = selected->image;
    ASSERT_EQ(std::pair(image.kind, image.arch.number), expected);
    std::ranges::reverse(group.images);
    ASSERT_EQ(select_image(group, gpu, policy)->image, image);
  }
  EXPECT_EQ(outcomes.size(), 3);
}

TEST(RandomBinary, SupportLevelMatchesModuleCounts) {
  std::set<SupportLevel> outcomes;
  for (unsigned seed = 0; seed < k_image_seed_count; ++seed) {
    SCOPED_TRACE(seed);
    SeededRandom random(seed);
    const Arch gpu = make_random_gpu(random);
    const ImagePolicy policy = make_random_policy(random);
    GpuCode code(1 + random.next_below(3));
    uint64_t all = 0;
    uint64_t native = 0;
    uint64_t jit = 0;
    for (ModuleGroup& group : code) {
      group = make_random_module(random);
      std::erase_if(group.images,
                    [](auto& statistics) { return statistics.image.kind == ImageKind::lto; });
      group.images.push_back({{ImageKind::cubin, {35}}});
      all += group.module_count;
      if (const auto choice = predict_driver_selection(group, gpu, policy)) {
        (choice->first == ImageKind::cubin ? native : jit) += group.module_count;
      }
    }
    const CodeCompatibility compatibility = compute_code_compatibility(code, gpu, policy);
    outcomes.insert(compatibility.support);
    ASSERT_EQ(std::tuple(compatibility.module_count, compatibility.native_module_count,
                         compatibility.jit_module_count),
              std::tuple(all, native, jit));
    ASSERT_TRUE(native != all || compatibility.support == SupportLevel::native);
    ASSERT_TRUE(jit != all || compatibility.support == SupportLevel::jit);
    ASSERT_TRUE(native + jit != 0 || compatibility.support == SupportLevel::unsupported);

    // Adding a cubin for the GPU, as the fix recommends, always gives native support.
    for (ModuleGroup& group : code) group.images.push_back({{ImageKind::cubin, gpu}});
    ASSERT_EQ(compute_code_compatibility(code, gpu, {}).support, SupportLevel::native);
  }
  EXPECT_EQ(outcomes.size(), 3);
}

}  // namespace
}  // namespace cuvet
