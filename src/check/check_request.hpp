#pragma once

#include "engine/waivers.hpp"
#include "facts/machine.hpp"
#include "resolve/software.hpp"
#include "search/fix_constraints.hpp"

namespace cuvet {

// The facts to evaluate, and the user's settings.
struct CheckRequest {
  CatalogueView catalogue;
  std::vector<std::shared_ptr<const Target>> targets;
  std::shared_ptr<FileIndex> host_files;
  EnvironmentVariables variables;
  ResolveOptions options;
  std::vector<Machine> machines;  // a machine without a GPU is surveyed, and is at best `unknown`
  bool is_survey = false;         // evaluate every GPU generation, with `survey_driver`
  Version survey_driver;
  std::vector<RuleId> ignored_rules;
  FixConstraints constraints;
  std::vector<Waiver> waivers;
  std::string config_file;

  void add_target(Target target) {
    targets.push_back(std::make_shared<const Target>(std::move(target)));
  }

  [[nodiscard]] bool is_fleet() const {
    return std::ranges::any_of(machines,
                               [](const Machine& machine) { return !machine.node_names.empty(); });
  }
};

}  // namespace cuvet
