#pragma once

#include "facts/inventory.hpp"
#include "facts/node.hpp"
#include "files/file_tree.hpp"
#include "live/probe.hpp"

namespace cuvet {

// Inspects this machine. Reads /proc, /sys and /dev first, since initializing the driver can change
// them; the probes then call the driver while the caller reads the software.
class HostInspector {
 public:
  // The default `timeout` scales with the GPU count. `tree` and `shell_variables` must outlive this
  // object.
  HostInspector(const FileTree& tree, const EnvironmentVariables& shell_variables,
                std::optional<Seconds> timeout);

  void start_probes();
  // Waits for the probes. `target_pids` do not count as other users of a GPU.
  Node finish_inspection(const std::vector<int>& target_pids = {}) &&;

 private:
  void record_driver_changes();

  const FileTree* tree_;
  const EnvironmentVariables* shell_variables_;
  Node node_;
  Seconds timeout_;
  std::optional<Probe> nvml_probe_;
  std::optional<Probe> cuda_probe_;
};

}  // namespace cuvet
