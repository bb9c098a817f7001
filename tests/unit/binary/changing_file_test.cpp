#include "binary/summary.hpp"
#include "files/extent.hpp"
#include "files/host_tree.hpp"
#include "tests/support/temporary_directory.hpp"

namespace cuvet {
namespace {

class ChangingFile : public testing::Test {
 protected:
  ChangingFile() { std::filesystem::copy_file(SOURCE_DIR "/examples/saxpy.fatbin", path); }

  TemporaryDirectory temporary_directory;
  HostTree tree;
  std::string path = temporary_directory.get_path("kernel.fatbin");
};

TEST_F(ChangingFile, ShrinksWhileOpen) {
  const auto file = tree.open_file(path);
  std::filesystem::resize_file(path, 100);
  EXPECT_THROW((void)Extent(*file).read_up_to(4096, 16), ReadError);
}

TEST_F(ChangingFile, ShrinksBetweenTheTwoReads) {
  Binary binary = read_binary_headers(tree, path);
  std::filesystem::resize_file(path, 100);
  read_binary_contents(tree, binary, BinaryScanScope::whole_file);
  EXPECT_EQ(binary.error, "file changed while being read");
  EXPECT_FALSE(binary.contents);
}

TEST_F(ChangingFile, VanishesBetweenTheTwoReads) {
  Binary binary = read_binary_headers(tree, path);
  std::filesystem::remove(path);
  read_binary_contents(tree, binary, BinaryScanScope::whole_file);
  EXPECT_EQ(binary.error, "no such file");
}

}  // namespace
}  // namespace cuvet
