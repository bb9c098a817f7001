// Guards the ranking weights. The logs were written for these tests; each pair differs only in the
// fact that should decide the ranking.

#include "explain/ranking.hpp"

#include <gtest/gtest.h>

#include "logs/log_reader.hpp"

namespace cuvet {
namespace {

// Returns the rule of the top candidate, followed by "?" if it is not conclusive.
std::string rank_first_cause(const std::string& text) {
  LogFacts log;
  LogReader reader(log, "");
  reader.feed_bytes(text);
  reader.finish();
  const RankingInput input = make_ranking_input(
      log, make_log_model(log, {}, CatalogueView(make_builtin_catalogue())), false, {});
  const std::vector<Candidate> candidates = rank_causes(log, input);
  if (candidates.empty()) return "";
  return std::string(to_string(candidates[0].rule)) + (candidates[0].is_conclusive ? "" : "?");
}

TEST(Ranking, FirstErrorOutranksLaterError) {
  const std::string memory = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
  const std::string image =
      "CUDA error: no kernel image is available for execution on the device\n";
  EXPECT_EQ(rank_first_cause(memory + image), "out-of-memory");
  EXPECT_EQ(rank_first_cause(image + memory), "no-kernel-image");
}

TEST(Ranking, RuleFindingDecidesAmbiguousSymptom) {
  const std::string error = "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED\n";
  const std::string versions = "PyTorch version: 1.4.0\nCUDA used to build PyTorch: 10.1\n";
  EXPECT_EQ(rank_first_cause(versions + "GPU 0: NVIDIA GeForce RTX 3090\n" + error),
            "library-predates-gpu");
  EXPECT_TRUE(rank_first_cause(versions + "GPU 0: Tesla V100-SXM2-16GB\n" + error).ends_with('?'));
}

TEST(Ranking, ContextTagDecidesAmbiguousSymptom) {
  const std::string error = "RuntimeError: No CUDA GPUs are available\n";
  EXPECT_EQ(rank_first_cause("#SBATCH --partition=gpu\n#SBATCH --time=1:00\n" + error),
            "gpu-not-requested?");
  EXPECT_EQ(rank_first_cause("$ export CUDA_VISIBLE_DEVICES=-1\n" + error), "gpu-hidden?");
}

TEST(Ranking, ConclusiveSymptomOutranksEarlierAmbiguousOne) {
  EXPECT_EQ(rank_first_cause("RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR\n"
                             "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB\n"),
            "out-of-memory");
}

TEST(Ranking, LogWithoutFailureHasNoCandidate) {
  EXPECT_EQ(rank_first_cause("GPU 0: NVIDIA GeForce RTX 3090\nepoch 1: loss 0.5\n"), "");
}

}  // namespace
}  // namespace cuvet
