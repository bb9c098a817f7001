#pragma once

#include <span>

#include "analysis/root_code.hpp"
#include "diagnostics/finding.hpp"
#include "engine/coverage.hpp"
#include "knowledge/cuda.hpp"
#include "resolve/software.hpp"
#include "rules/inputs.hpp"

namespace cuvet {

struct Evaluation {
  Diagnostics diagnostics;  // not yet deduplicated
  MinimumDriver minimum_driver;
};

// Runs the rules on resolved software, for any machine.
class Evaluator {
 public:
  explicit Evaluator(std::vector<Software> software);

  [[nodiscard]] const std::vector<Software>& get_software() const { return software_; }
  // `requested_gpus` are the GPUs that a fix must support; if empty, the GPU being evaluated.
  [[nodiscard]] Evaluation evaluate_machine(const Machine& machine,
                                            std::span<const Gpu> requested_gpus = {},
                                            const RuleInputs& inputs = {}) const;
  // Returns the GPU generations to report for this software.
  [[nodiscard]] std::vector<GpuGeneration> list_generations() const;

 private:
  struct PreparedRoot {
    const Software* software;
    const Root* root;
    const DriverSearch* driver_search;  // null if the root loads no driver
    std::vector<CodeUnit> code_units;
  };

  // Runs the root rules for `gpu`, and adds the result for the best variant in `group` to
  // `combined`.
  static void evaluate_variants(const std::vector<PreparedRoot>& group, const Machine& machine,
                                const Gpu& gpu, std::span<const Gpu> requested_gpus,
                                const RuleInputs& inputs, Evaluation& combined);

  std::vector<Software> software_;
  std::vector<Unchecked> coverage_;
  // Each group holds variants of one root, of which the program loads the compatible one. Most
  // groups have one element.
  std::vector<std::vector<PreparedRoot>> variant_groups_;
};

// Returns the listed generations that exist for `cpu`, plus any newer architecture that
// `code_units` target.
std::vector<GpuGeneration> list_gpu_generations(const std::vector<const CodeUnit*>& code_units,
                                                Cpu cpu);

}  // namespace cuvet
