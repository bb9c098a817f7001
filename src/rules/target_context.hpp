#pragma once

#include <utility>

#include "diagnostics/finding.hpp"
#include "resolve/software.hpp"
#include "rules/inputs.hpp"

namespace cuvet {

// What every rule receives: the resolved target, and an output that it can only append to. Rules of
// target scope receive nothing else. It borrows the constructor's arguments for one evaluation.
class TargetContext {
 public:
  TargetContext(const Software& resolved_software, const RuleInputs& rule_inputs,
                Diagnostics& output)
      : software(resolved_software), inputs(rule_inputs), output_(&output) {}

  const Software& software;
  const RuleInputs& inputs;

  void add_finding(Finding finding) const { output_->findings.push_back(std::move(finding)); }
  void add_unchecked(const Unchecked& entry) const { append_unique(output_->unchecked, entry); }

  [[nodiscard]] Location locate_file(const std::string& path) const {
    return software.locate_file(path);
  }
  [[nodiscard]] std::string format_path(const std::string& path) const {
    return software.format_path(path);
  }

 private:
  Diagnostics* output_;
};

}  // namespace cuvet
