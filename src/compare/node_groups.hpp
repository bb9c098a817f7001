#pragma once

#include "check/report_builder.hpp"

// Summarises the verdicts of many nodes.
namespace cuvet {

// Nodes with the same hardware, verdict and cause.
struct NodeGroup {
  Verdict verdict = Verdict::ok;
  Strings nodes;
  std::string gpus;  // "8 x A100"
  std::string driver;
  std::vector<RuleId> rules;
  std::string unknown_reason;
};

// A property value that some failing nodes have and no working node has.
struct NodeDifference {
  Strings nodes;
  std::string property;
  std::string value;
  Strings working_node_values;
};

struct FleetSummary {
  std::vector<NodeGroup> node_groups;  // worst verdict first
  std::vector<NodeDifference> differences;
  Strings failing_nodes;
  Strings unknown_nodes;
  size_t node_count = 0;
  size_t responding_node_count = 0;
  size_t gpu_count = 0;  // on responding nodes
  size_t opened_gpu_count = 0;

  // Returns a Slurm option such as "--exclude=gpu[004,007]"; empty if no node fails.
  [[nodiscard]] std::string format_exclude_option() const;
  [[nodiscard]] std::string format_coverage() const;
};

FleetSummary summarise_fleet(const Report& report);

}  // namespace cuvet
