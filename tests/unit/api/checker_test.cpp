#include "api/checker.hpp"

#include <gtest/gtest.h>

#include <future>

#include "files/host_tree.hpp"
#include "report/json.hpp"
#include "tests/support/temporary_directory.hpp"

namespace cuvet {
namespace {

class CheckerTest : public testing::Test {
 protected:
  [[nodiscard]] Result<Checker> create_checker(const Strings& catalogue_files = {}) const {
    return Checker::create(
        {std::make_shared<HostTree>(), {.working_directory = directory.get_path("")}},
        catalogue_files);
  }

  static CheckOptions make_options(const std::string& gpu) {
    return {.targets = {"requirements.txt"}, .machine = {.gpus = {gpu}}};
  }

  TemporaryDirectory directory;
};

TEST_F(CheckerTest, ReportOutlivesCheckerAndFiles) {
  directory.write_file("requirements.txt", "torch==2.5.1\n");
  const Report report = create_checker().value().check(make_options("5090")).value();
  directory.clear();

  EXPECT_EQ(report.verdict, Verdict::fails);
  EXPECT_EQ(report.findings.at(0).rule_id, RuleId::no_kernel_image);
  EXPECT_NE(report.findings.at(0).fixes.at(0).actions.find<InstallPackages>(), nullptr);
  EXPECT_TRUE(to_json(report, true).contains("PyTorch 2.5.1"));
}

TEST_F(CheckerTest, InvalidRequestReturnsError) {
  const Result<Report> result = create_checker().value().check(make_options("A100"));
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().kind, Error::Kind::usage);
  EXPECT_TRUE(result.error().message.contains("requirements.txt"));
  EXPECT_FALSE(create_checker({"absent.toml"}));
}

TEST_F(CheckerTest, CatalogueFileAffectsOnlyItsChecker) {
  directory.write_file("requirements.txt", "torch==9.1.0\n");
  directory.write_file(
      "own.toml",
      R"(releases = [{package = "torch", versions = "9.1.0", cuda = "12.4", targets = "80"}])");
  const Checker extended = create_checker({"own.toml"}).value();
  const Checker plain = create_checker().value();

  EXPECT_EQ(extended.check(make_options("H100")).value().verdict, Verdict::fails);
  EXPECT_EQ(plain.check(make_options("H100")).value().verdict, Verdict::unknown);
}

TEST_F(CheckerTest, ConcurrentChecksMatchSequentialOne) {
  directory.write_file("requirements.txt", "torch==2.5.1\njax[cuda12]==0.4.35\n");
  const Checker checker = create_checker().value();
  const auto run_check = [&] { return to_json(checker.check(make_options("5090")).value(), true); };
  auto first = std::async(std::launch::async, run_check);
  auto second = std::async(std::launch::async, run_check);

  const std::string first_json = first.get();
  EXPECT_EQ(second.get(), first_json);
  EXPECT_EQ(run_check(), first_json);
}

TEST_F(CheckerTest, GivenNodeReplacesHostInspection) {
  const Checker checker = create_checker().value();
  Node node = checker.inspect_host({.calls_driver = false}).value();
  node.hostname = "given-node";
  const Report report =
      checker.check({.is_machine_only = true, .node = std::make_shared<Node>(node)}).value();
  EXPECT_EQ(report.machines.at(0).machine.node->hostname, "given-node");
}

}  // namespace
}  // namespace cuvet
