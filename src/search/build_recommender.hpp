#pragma once

#include <span>

#include "diagnostics/finding.hpp"
#include "facts/machine.hpp"
#include "resolve/software.hpp"
#include "search/fix_constraints.hpp"

namespace cuvet {

// Replaces a finding's requests for another build with builds that pass the rules, and removes
// fixes that violate the `FixConstraints`.
class BuildRecommender {
 public:
  explicit BuildRecommender(FixConstraints constraints) : constraints_(std::move(constraints)) {}

  // Prefers a build that supports all `requested_gpus`, and falls back to the GPUs of `machine`.
  void recommend_builds(Finding& finding, std::span<const Software> software,
                        const Machine& machine, std::span<const Gpu> requested_gpus = {});

 private:
  struct Recommendation {
    std::vector<Fix> fixes;
    Strings remarks;
    bool is_degraded = false;
  };

  const Recommendation& get_recommendation(const FamilyId& family,
                                           std::span<const Software> software,
                                           const Machine& machine,
                                           std::span<const Gpu> requested_gpus);
  void remove_constrained_fixes(Finding& finding) const;

  FixConstraints constraints_;
  // The key is the family, the GPU names and the driver.
  std::map<std::tuple<FamilyId, Strings, Version>, Recommendation> cache_;
};

// Returns text such as "the A100 and T4".
std::string format_gpu_list(std::span<const Gpu> gpus);

}  // namespace cuvet
