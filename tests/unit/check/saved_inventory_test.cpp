// Resolving is a pure function: a saved Inventory is evaluated with other variables after its files
// are deleted.

#include "check/report_builder.hpp"
#include "files/host_tree.hpp"
#include "targets/lazy_file_index.hpp"
#include "targets/target.hpp"
#include "tests/support/temporary_directory.hpp"

namespace cuvet {
namespace {

class SavedInventory : public testing::Test {
 protected:
  void read_inventory_and_delete_files(const std::string& target, const std::string& variable,
                                       const std::string& value) {
    const HostTree tree;
    request.variables.values[variable] = value;
    request.options.reads_shadowed_files = true;
    request.machines = {{.name = "H100", .gpus = {{"H100", {90}}}}};
    request.add_target(read_target(tree, temporary_directory.get_path(target), request.variables,
                                   request.catalogue));
    request.host_files = std::make_shared<LazyFileIndex>(tree);
    (void)run_check_request(request);
    saved = request.host_files->get_inventory();
    temporary_directory.clear();
  }

  // The verdict, and the first rule that is more severe than a note.
  std::string evaluate_with_variable(const std::string& variable, const std::string& value) {
    request.variables.values[variable] = value;
    request.host_files = std::make_shared<FileIndex>(saved);
    const Report report = run_check_request(request);
    std::string result(to_string(report.verdict));
    if (!report.findings.empty() && report.findings[0].severity != Severity::note) {
      result += " " + std::string(to_string(report.findings[0].rule_id));
    }
    return result;
  }

  TemporaryDirectory temporary_directory;
  CheckRequest request{.catalogue = CatalogueView(make_builtin_catalogue())};
  Inventory saved;
};

TEST_F(SavedInventory, LibraryPathSelectsNvJitLink) {
  const std::string library_flags = "-shared -fPIC -Wl,-soname,libnvJitLink.so.12";
  temporary_directory.compile_c("old/libnvJitLink.so.12", "void __nvJitLinkCreate_12_1(void) {}",
                                library_flags);
  temporary_directory.compile_c("new/libnvJitLink.so.12", "void __nvJitLinkCreate_12_4(void) {}",
                                library_flags);
  temporary_directory.compile_c(
      "app", "void __nvJitLinkCreate_12_4(void); int main(void) { __nvJitLinkCreate_12_4(); }",
      temporary_directory.get_path("new/libnvJitLink.so.12"));
  const std::string old_first =
      temporary_directory.get_path("old") + ":" + temporary_directory.get_path("new");
  read_inventory_and_delete_files("app", "LD_LIBRARY_PATH", old_first);

  EXPECT_EQ(evaluate_with_variable("LD_LIBRARY_PATH", old_first), "fails library-conflict");
  EXPECT_EQ(evaluate_with_variable("LD_LIBRARY_PATH", temporary_directory.get_path("new") + ":" +
                                                          temporary_directory.get_path("old")),
            "ok");
  EXPECT_EQ(evaluate_with_variable("LD_LIBRARY_PATH",
                                   "/never/read:" + temporary_directory.get_path("new")),
            "unknown");
}

TEST_F(SavedInventory, PathSelectsPtxas) {
  const auto compiler = [&](const std::string& name, const std::string& release) {
    temporary_directory.compile_c(name,
                                  "const char* banner = \"Cuda compilation tools, release " +
                                      release + ", V" + release + ".1\"; int main(void) {}",
                                  "");
  };
  compiler("bin/nvcc", "12.4");
  compiler("old/ptxas", "11.8");
  compiler("new/ptxas", "12.4");
  const std::string old_first =
      temporary_directory.get_path("old") + ":" + temporary_directory.get_path("new");
  read_inventory_and_delete_files("bin/nvcc", "PATH", old_first);

  EXPECT_EQ(evaluate_with_variable("PATH", old_first), "fails compiler-mixed-toolkits");
  EXPECT_EQ(evaluate_with_variable("PATH", temporary_directory.get_path("new") + ":" +
                                               temporary_directory.get_path("old")),
            "ok");
}

}  // namespace
}  // namespace cuvet
