#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace cuvet {

// A temporary directory that the destructor removes.
class TemporaryDirectory {
 public:
  TemporaryDirectory()
      : path_((std::filesystem::canonical(testing::TempDir()) / "cuvet-XXXXXX").string()) {
    EXPECT_NE(mkdtemp(path_.data()), nullptr);
  }
  ~TemporaryDirectory() { clear(); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  [[nodiscard]] std::string get_path(const std::string& name) const { return path_ + "/" + name; }

  void write_file(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(get_path(name)).parent_path());
    std::ofstream(get_path(name)) << text;
  }

  void compile_c(const std::string& name, const std::string& source,
                 const std::string& flags) const {
    write_file(name + ".c", source);
    const std::string command =
        "cc '" + get_path(name) + ".c' -o '" + get_path(name) + "' " + flags;
    // NOLINTNEXTLINE(bugprone-command-processor): the flags are a command line
    ASSERT_EQ(std::system(command.c_str()), 0) << command;
  }

  void clear() const { std::filesystem::remove_all(path_); }

 private:
  std::string path_;
};

}  // namespace cuvet
