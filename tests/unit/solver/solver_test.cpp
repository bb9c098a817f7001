// The solver on a small catalogue written for these tests.

#include <gtest/gtest.h>

#include "knowledge/user_rows.hpp"
#include "solver/install_plan.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_solver_releases = R"(releases = [
  {package = "app", versions = "1.0", requires = ["core==1.0"]},
  {package = "app", versions = "2.0", requires = ["core==2.0"], extras = {fast = ["kernels>=1"]}},
  {package = "app", versions = "3.0", python = "3.12+", requires = ["core==3.0"]},
  {package = "core", versions = "1.0 2.0 3.0"},
  {package = "kernels", versions = "1.0 1.1"},
])";

PackageRequest make_request(std::string_view requirement, int step_index = 0) {
  return {.requirement = parse_requirement(requirement), .step = {.index = step_index}};
}

class Solver : public testing::Test {
 protected:
  static std::shared_ptr<const Recipe> make_recipe(std::vector<PackageRequest> requests,
                                                   const Version& python = {3, 12}) {
    return std::make_shared<Recipe>(
        Recipe{.python = python, .package_requests = std::move(requests)});
  }

  // The selected builds, sorted by name.
  [[nodiscard]] std::string solve(std::vector<PackageRequest> requests,
                                  const Version& python = {3, 12}) const {
    const InstallPlan plan = solve_recipe(catalogue, make_recipe(std::move(requests), python));
    Strings builds;
    for (const SelectedPackage& selected : plan.selected_packages) {
      builds.push_back(selected.build->package + " " + selected.build->version_text);
    }
    std::ranges::sort(builds);
    return join(builds, ", ");
  }

  CatalogueView catalogue{make_catalogue({parse_user_rows(k_solver_releases)})};
};

TEST_F(Solver, SelectsNewestBuildAndItsDependencies) {
  EXPECT_EQ(solve({make_request("app")}), "app 3.0, core 3.0");
}

TEST_F(Solver, SkipsBuildsForOtherPythonVersions) {
  EXPECT_EQ(solve({make_request("app")}, {3, 10}), "app 2.0, core 2.0");
}

TEST_F(Solver, BacktracksToSatisfyPinOfSameCommand) {
  EXPECT_EQ(solve({make_request("app"), make_request("core<2")}), "app 1.0, core 1.0");
}

TEST_F(Solver, ExtraAddsItsRequirements) {
  EXPECT_EQ(solve({make_request("app[fast]==2.0")}), "app 2.0, core 2.0, kernels 1.1");
}

TEST_F(Solver, LaterCommandKeepsInstalledBuildUnlessUpgrading) {
  PackageRequest later = make_request("core", 1);
  EXPECT_EQ(solve({make_request("core==1.0"), later}), "core 1.0");
  later.is_upgrade = true;
  EXPECT_EQ(solve({make_request("core==1.0"), later}), "core 3.0");
}

TEST_F(Solver, LaterPinReplacesEarlierDependency) {
  EXPECT_EQ(solve({make_request("app==2.0"), make_request("core==1.0", 1)}), "app 2.0, core 1.0");
}

TEST_F(Solver, NoDepsInstallsOnlyTheRequestedPackage) {
  PackageRequest request = make_request("app");
  request.skips_dependencies = true;
  EXPECT_EQ(solve({request}), "app 3.0");
}

TEST_F(Solver, ConstraintLimitsVersionWithoutInstalling) {
  PackageRequest constraint = make_request("core<3");
  constraint.is_constraint = true;
  EXPECT_EQ(solve({constraint}), "");
  EXPECT_EQ(solve({constraint, make_request("app")}), "app 2.0, core 2.0");
}

TEST_F(Solver, RemovalUninstallsOnlyThatPackage) {
  PackageRequest removal = make_request("app", 1);
  removal.is_removal = true;
  EXPECT_EQ(solve({make_request("app==1.0"), removal}), "core 1.0");
}

TEST_F(Solver, ConflictIsUncheckedOrRejected) {
  const auto recipe = make_recipe({make_request("app==1.0"), make_request("core==2.0")});
  EXPECT_FALSE(solve_recipe(catalogue, recipe).unchecked.empty());
  EXPECT_FALSE(solve_recipe_strictly(catalogue, recipe));
}

}  // namespace
}  // namespace cuvet
