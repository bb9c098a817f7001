#pragma once

#include "analysis/driver_requirements.hpp"
#include "analysis/driver_selection.hpp"
#include "fixes/node_fixes.hpp"
#include "knowledge/node.hpp"
#include "rules/target_context.hpp"

namespace cuvet {

// The context of a rule that checks one machine, with one target's environment variables.
struct NodeContext : TargetContext {
  NodeContext(const TargetContext& target_context, const Machine& target_machine,
              MinimumDriver required_driver);

  const Machine& machine;
  const Node& node;  // empty if the machine is only a GPU name
  const ExecutionContext& execution_context;
  const EnvironmentVariables& variables;
  MinimumDriver minimum_driver;  // required by `software`
  GpuVisibility visibility;
  const DriverCall& cuda_call;
  // One per root, or the shell's if there are no roots.
  std::span<const DriverSearch> driver_searches;

  // Records `finding`. Unless it is a note, adds the paragraph for the node's administrator.
  void report_finding(Finding finding) const;
  // Attributes `finding` to the root of `search`. If that is an optional feature, it becomes a
  // note.
  void report_finding(Finding finding, const DriverSearch& search) const;

  [[nodiscard]] bool has_hardware() const { return !node.gpus.empty() || node.driver.version; }
  // Whether the node has NVIDIA's kernel module and device files, unlike WSL and Jetson.
  [[nodiscard]] bool has_standard_driver() const {
    return node.driver.version && !execution_context.is_wsl && !execution_context.is_jetson;
  }

  // Returns the control device if its state is `access`, else a GPU device in that state if all
  // GPUs are blocked for that reason. Null if any GPU is accessible.
  [[nodiscard]] const DeviceFile* find_device_with_access(DeviceAccess access) const;
  // Whether a required root would find no libcuda.
  [[nodiscard]] bool is_libcuda_missing() const;
  // Returns an installed libcuda that is on no search path, or null.
  [[nodiscard]] const DriverFile* find_off_path_libcuda() const;

  // Adds the result of cuInit to `finding`, if the call failed.
  void add_driver_evidence(Finding& finding) const;
  // Returns the kernel log lines that contain any of `substrings`.
  [[nodiscard]] std::vector<Evidence> find_kernel_log_lines(const Strings& substrings) const;
  // Adds fixes that remove `file` from the search path or put a valid driver library before it.
  void add_alternative_libcuda_fixes(Finding& finding, const DriverFile& file) const;
};

// "NVIDIA A100 at 0000:3b:00.0"
std::string format_gpu_label(const NodeGpu& gpu);

// Describes how `call` ended: its error code, a timeout or a crash.
Evidence make_call_evidence(const DriverCall& call);

}  // namespace cuvet
