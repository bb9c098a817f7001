#include "engine/deduplicate.hpp"

#include <gtest/gtest.h>

namespace cuvet {
namespace {

// An error with one piece of evidence, in the software `family`.
Finding make_family_finding(RuleId rule_id, const std::string& family,
                            const std::string& path = "a.so") {
  return {.rule_id = rule_id,
          .summary = path,
          .evidence = {{Location::from_file(path), "is faulty"}},
          .roots = {family},
          .deduplication_key = family,
          .families = {{family}}};
}

Finding make_feature_note(RuleId rule_id, const std::string& family, const std::string& feature) {
  Finding note = make_family_finding(rule_id, family);
  note.severity = Severity::note;
  note.feature = feature;
  return note;
}

Strings list_rules(const std::vector<Finding>& findings) {
  Strings rules;
  for (const Finding& finding : findings) rules.emplace_back(to_string(finding.rule_id));
  return rules;
}

TEST(Deduplicate, SameRuleAndKeyMergeUnderLowestRank) {
  Finding main_library = make_family_finding(RuleId::no_kernel_image, "one", "main.so");
  main_library.rank = -1;
  const Finding other_library = make_family_finding(RuleId::no_kernel_image, "one", "other.so");

  const auto findings = deduplicate_findings({other_library, main_library, other_library});

  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].summary, "main.so");
  EXPECT_EQ(findings[0].evidence.size(), 2);
  EXPECT_EQ(findings[0].roots, Strings{"one"});
}

TEST(Deduplicate, DifferentKeysStaySeparate) {
  const auto findings = deduplicate_findings({make_family_finding(RuleId::no_kernel_image, "one"),
                                              make_family_finding(RuleId::no_kernel_image, "two")});
  EXPECT_EQ(findings.size(), 2);
}

TEST(Deduplicate, CauseSubsumesConsequenceOnlyInItsFamily) {
  const Finding cause = make_family_finding(RuleId::library_predates_gpu, "one");
  EXPECT_EQ(
      list_rules(deduplicate_findings({make_family_finding(RuleId::ptx_jit_only, "one"), cause})),
      Strings{"library-predates-gpu"});
  EXPECT_EQ(
      list_rules(deduplicate_findings({make_family_finding(RuleId::ptx_jit_only, "two"), cause})),
      (Strings{"library-predates-gpu", "ptx-jit-only"}));
}

TEST(Deduplicate, DriverFaultSubsumesAcrossFamilies) {
  const auto findings = deduplicate_findings({make_family_finding(RuleId::ptx_too_new, "two"),
                                              make_family_finding(RuleId::driver_too_old, "one")});
  EXPECT_EQ(list_rules(findings), Strings{"driver-too-old"});
}

TEST(Deduplicate, WarningDoesNotSubsumeError) {
  Finding warning = make_family_finding(RuleId::driver_too_old, "one");
  warning.severity = Severity::warning;
  const auto findings =
      deduplicate_findings({warning, make_family_finding(RuleId::ptx_too_new, "one")});
  EXPECT_EQ(list_rules(findings), (Strings{"ptx-too-new", "driver-too-old"}));
}

TEST(Deduplicate, FeatureNotesStaySeparateUnlessAnErrorCoversThem) {
  const Finding audio = make_feature_note(RuleId::library_missing, "one", "audio");
  const Finding video = make_feature_note(RuleId::library_missing, "one", "video");
  EXPECT_EQ(deduplicate_findings({audio, video}).size(), 2);

  const auto findings =
      deduplicate_findings({audio, video, make_family_finding(RuleId::library_missing, "one")});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].severity, Severity::error);
}

TEST(Deduplicate, FixesAreCombinedOnlyForRulesThatMergeThem) {
  const auto count_fixes = [](RuleId rule_id) {
    Finding first = make_family_finding(rule_id, "one");
    Finding second = first;
    first.fixes = {{.actions = {UnsetVariable{"A"}}}};
    second.fixes = {{.actions = {UnsetVariable{"B"}}}, {.actions = {UnsetVariable{"A"}}}};
    return deduplicate_findings({first, second}).at(0).fixes.size();
  };
  EXPECT_EQ(count_fixes(RuleId::compiler_missing), 2);
  EXPECT_EQ(count_fixes(RuleId::library_missing), 1);
}

TEST(MergeMachines, FixIsVerifiedOnlyIfVerifiedOnEveryMachine) {
  Finding finding = make_family_finding(RuleId::library_missing, "one");
  finding.fixes = {{.actions = {UnsetVariable{"A"}}, .is_verified = true}};
  std::vector<Finding> merged;
  merge_machine_findings(merged, {finding}, {"first"});
  finding.fixes[0].is_verified = false;
  merge_machine_findings(merged, {finding}, {"second"});

  ASSERT_EQ(merged.size(), 1);
  EXPECT_EQ(merged[0].machines, (Strings{"first", "second"}));
  EXPECT_FALSE(merged[0].fixes[0].is_verified);
}

TEST(MergeMachines, DifferentFixesKeepFindingsSeparate) {
  Finding finding = make_family_finding(RuleId::driver_too_old, "one");
  std::vector<Finding> merged;
  finding.fixes = {{.actions = {SetDriver{535}}}};
  merge_machine_findings(merged, {finding}, {"first"});
  finding.fixes = {{.actions = {SetDriver{580}}}};
  merge_machine_findings(merged, {finding}, {"second"});
  EXPECT_EQ(merged.size(), 2);
}

}  // namespace
}  // namespace cuvet
