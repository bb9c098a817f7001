#pragma once

#include "engine/evaluate.hpp"

namespace cuvet {

struct Report;

// One row of the supported-GPU table.
struct GenerationSupport {
  GpuGeneration generation;
  SupportLevel support_level = SupportLevel::unsupported;  // or `native` or `jit`
  MinimumDriver minimum_driver;
  std::optional<RuleId> rule;  // id of the rule that makes `support_level` `unsupported` or `jit`
  Version rejected_driver;     // the specified driver, if it is too old or too new for this row
};

// How well each unit of GPU code supports each GPU of a report.
struct CompatibilityMatrix {
  struct Column {
    std::string name;
    Arch arch;
    std::optional<Verdict> verdict;  // set if the column belongs to one machine
  };
  struct Row {
    std::string name;
    std::string path;
    std::string root_name;
    std::string feature;  // the optional feature that uses the code; empty if it is required
    std::vector<SupportLevel> support_levels;  // one per column
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
};

// Returns one row per GPU generation; empty if there is no GPU code or support cannot be
// determined. For a report, `rejected_driver` refers to the driver of its last machine.
std::vector<GenerationSupport> compute_gpu_support(const Report& report);
std::vector<GenerationSupport> compute_gpu_support(const Binary& binary);

// The columns are the GPUs of `report.machines`, or every GPU generation if they have none.
CompatibilityMatrix compute_compatibility_matrix(const Report& report);

}  // namespace cuvet
