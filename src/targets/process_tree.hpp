#pragma once

#include <map>

#include "facts/environment_variables.hpp"
#include "facts/target.hpp"
#include "files/file_tree.hpp"
#include "knowledge/catalogue.hpp"

namespace cuvet {

// The state of one process, accumulated from /proc over all refreshes.
struct ProcessInfo {
  std::string program_path;  // as invoked, so that a venv's python symlink is not resolved
  EnvironmentVariables variables;
  Strings mapped_files;
  bool has_ptx_compiler = false;  // at the last refresh
  int64_t cpu_ticks = 0;

  [[nodiscard]] bool uses_cuda() const;
};

// A process and its descendants, observed through /proc without ptrace or code injection.
class ProcessTree {
 public:
  ProcessTree(const FileTree& tree, int root_pid) : tree_(&tree), root_pid_(root_pid) {}

  // Rereads /proc and returns the pids that exist now. Exited processes are retained if they are
  // the root or used CUDA.
  std::vector<int> refresh();

  [[nodiscard]] const std::map<int, ProcessInfo>& get_processes() const { return processes_; }
  [[nodiscard]] std::vector<int> get_pids() const;
  [[nodiscard]] bool uses_cuda() const;
  [[nodiscard]] size_t count_mapped_files() const;
  // Returns the variables of the first process that uses CUDA, or else of the root process.
  [[nodiscard]] EnvironmentVariables get_variables() const;
  // Returns one target per program that uses CUDA, or else one for the root process.
  [[nodiscard]] std::vector<Target> read_targets(const CatalogueView& catalogue) const;

 private:
  void refresh_process(int pid);

  const FileTree* tree_;
  int root_pid_;
  std::map<int, ProcessInfo> processes_;
};

// Throws UsageError unless process `pid` exists, this user can read its memory map, and it has the
// same root file system as this process.
void require_visible_process(const FileTree& tree, int pid);

}  // namespace cuvet
