#pragma once

#include <span>

#include "analysis/driver_requirements.hpp"
#include "rules/target_context.hpp"

namespace cuvet {

// The context of a rule that checks one root on one GPU.
struct RootContext : TargetContext {
  RootContext(const TargetContext& target_context, const Root& checked_root,
              const std::vector<CodeUnit>& units, const Machine& target_machine,
              const Gpu& target_gpu, std::span<const Gpu> all_gpus);

  const Root& root;
  const Machine& machine;
  const Gpu& gpu;
  std::span<const Gpu> requested_gpus;  // the GPUs that a fix must support
  ImagePolicy policy;
  std::vector<EvaluatedCodeUnit> code_units;
  std::vector<DriverRequirement> driver_requirements;  // the highest first

  // Attributes `finding` to the root. If `feature` is not empty or the root is an optional feature,
  // the result is a note that names the feature.
  [[nodiscard]] Finding attribute_finding(Finding finding, const std::string& feature) const;
  // Adds the result of `attribute_finding` to the output.
  void report_finding(Finding finding, const std::string& feature) const;
  // Records that `subject` could not be checked. Affects the verdict only if
  // `is_required(feature)`.
  void report_unchecked(const std::string& subject, const std::string& reason,
                        const std::string& feature) const;
  [[nodiscard]] bool is_required(const std::string& feature) const {
    return feature.empty() && (root.feature.empty() || root.may_be_required);
  }

  [[nodiscard]] const EnvironmentVariables& get_variables() const { return *software.variables; }
  // The GPU's compute capability, and the first CUDA release that supports it.
  [[nodiscard]] Evidence make_gpu_evidence() const;
  // Adds a fix that requests another build of the root's framework, or of the framework that it
  // extends. `fallback_summary` is shown if no build is found.
  void request_alternative_build(Finding& finding, std::string fallback_summary = "") const;

 private:
  void add_recipe_citation(Finding& finding) const;
};

}  // namespace cuvet
