#include "engine/run_rules.hpp"

#include <gtest/gtest.h>

#include "knowledge/rule_docs.hpp"

namespace cuvet {
namespace {

// Runs the target rules on software whose only fault is an invalid variable.
std::vector<Finding> run_with_variables(Confidence confidence) {
  const Software software{.catalogue = CatalogueView(make_builtin_catalogue()),
                          .target = std::make_shared<Target>(),
                          .variables = std::make_shared<EnvironmentVariables>(
                              EnvironmentVariables{.values = {{"CUDA_CACHE_MAXSIZE", "2G"}}})};
  RuleInputs inputs;
  inputs.set_confidence({Input::variables}, confidence);
  Diagnostics output;
  run_target_rules(software, inputs, output);
  return output.findings;
}

TEST(RunRules, ConfidenceOfInputSetsBasis) {
  EXPECT_EQ(run_with_variables(Confidence::observed).at(0).basis, Basis::observed);
  EXPECT_EQ(run_with_variables(Confidence::documented).at(0).basis, Basis::documented);
  EXPECT_EQ(run_with_variables(Confidence::guessed).at(0).basis, Basis::suspected);
}

TEST(RunRules, AbsentInputSkipsRule) {
  EXPECT_TRUE(run_with_variables(Confidence::absent).empty());
}

TEST(RunRules, WeakestInputDecides) {
  RuleInputs inputs;
  inputs.set_confidence({Input::gpu}, Confidence::documented);
  inputs.set_confidence({Input::compiler}, Confidence::guessed);
  EXPECT_EQ(inputs.get_confidence({Input::gpu, Input::variables}), Confidence::documented);
  EXPECT_EQ(inputs.get_confidence({Input::gpu, Input::compiler}), Confidence::guessed);
}

TEST(Registry, OnlyRulesForLogsHaveNoRow) {
  Strings unregistered;
  for (const RuleDoc& rule : get_rule_docs()) {
    if (!std::ranges::contains(k_target_rules, rule.id, &TargetRule::id) &&
        !std::ranges::contains(k_root_rules, rule.id, &RootRule::id) &&
        !std::ranges::contains(k_node_rules, rule.id, &NodeRule::id)) {
      unregistered.emplace_back(to_string(rule.id));
    }
  }
  EXPECT_EQ(unregistered, (Strings{"out-of-memory", "program-bug", "harmless-message"}));
}

}  // namespace
}  // namespace cuvet
