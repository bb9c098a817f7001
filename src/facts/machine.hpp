#pragma once

#include <memory>
#include <string>
#include <vector>

#include "facts/evidence.hpp"
#include "facts/node.hpp"

namespace cuvet {

struct Gpu {
  std::string name;
  Arch arch;
};

struct Machine {
  std::string name;
  std::vector<Gpu> gpus;  // one per model
  Version driver;         // empty: unspecified, so any driver is accepted
  std::vector<Unchecked> unchecked;
  std::shared_ptr<const Node> node;  // null for a GPU that was specified only by name
  // This machine's environment variables; set when the software was read on another machine.
  std::optional<EnvironmentVariables> variables_override;
  Strings node_names;  // fleet checks only: all nodes that this machine represents

  [[nodiscard]] Strings get_names() const {
    return node_names.empty() ? Strings{name} : node_names;
  }

  [[nodiscard]] const EnvironmentVariables& get_variables_or(
      const EnvironmentVariables* software_variables) const {
    return variables_override ? *variables_override : *software_variables;
  }
};

// Uses the GPUs that the driver lists or, if it lists none, all of the node's GPUs on the PCI bus.
Machine make_machine(std::shared_ptr<const Node> node);

// One entry per model name; GPUs with an unknown compute capability are omitted.
std::vector<Gpu> get_distinct_models(const std::vector<const NodeGpu*>& gpus);

}  // namespace cuvet
