#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "facts/arch.hpp"
#include "facts/binary.hpp"
#include "facts/driver.hpp"
#include "facts/environment_variables.hpp"

namespace cuvet {

enum class ContainerRuntime : uint8_t { none, docker, podman, kubernetes, apptainer, other };

// Where a program runs. This determines the wording of a fix and who can apply it.
struct ExecutionContext {
  ContainerRuntime container = ContainerRuntime::none;
  bool is_wsl = false;
  bool is_jetson = false;
  bool has_slurm = false;
  std::string job_id;     // of the enclosing Slurm job; empty outside a job
  std::string node_name;  // Slurm's node name, which can differ from the hostname
  bool job_has_gpu = false;
  bool is_on_job_node = false;  // false in the shell that salloc starts

  [[nodiscard]] bool is_in_container() const { return container != ContainerRuntime::none; }
  // The `contexts` of data/node_fixes.toml that apply: "apptainer", "container", "slurm" and so on.
  [[nodiscard]] Strings get_tags() const;
  // "Apptainer, in a Slurm job"; empty outside containers, Slurm jobs and WSL.
  [[nodiscard]] std::string format_description() const;
};

enum class DeviceAccess : uint8_t {
  absent,
  accessible,
  permission_denied,  // by the file mode or a security module
  cgroup_denied,
};

struct DeviceFile {
  std::string path;
  DeviceAccess access = DeviceAccess::absent;
  int major = 0;  // 0 if the file is not a character device
  int mode = 0;
  std::string group;

  [[nodiscard]] std::string format_access() const;
};

// A GPU's state as NVML reports it. Fields for unsupported features keep their defaults.
struct GpuState {
  enum class ComputeMode : uint8_t { shared, exclusive, prohibited };

  int error = 0;  // the NVML error code, if NVML could not access the GPU
  int brand = 0;
  ComputeMode compute_mode = ComputeMode::shared;
  int other_process_count = 0;
  bool is_mig_enabled = false;
  Strings mig_instances;  // their UUIDs
  uint64_t uncorrected_error_count = 0;
  bool needs_reset = false;
  bool has_remapping_failure = false;
  bool is_fabric_pending = false;
};

struct NodeGpu {
  std::string pci_address;
  std::string name;
  Arch arch;  // 0: unknown
  std::string uuid;
  std::string bound_driver;          // the kernel driver bound to the device
  bool is_listed_by_driver = false;  // NVIDIA's driver enumerates this GPU
  std::optional<DeviceFile> device;
  std::optional<GpuState> state;
};

struct KernelDriver {
  enum class ModuleType : uint8_t { unknown, proprietary, open };

  Version version;  // empty: not loaded
  ModuleType module_type = ModuleType::unknown;
  bool is_uvm_loaded = false;
  int uvm_major = 0;
  bool creates_device_files = true;
  int nvswitch_count = 0;
  std::optional<bool> is_fabric_manager_running;

  // These two are read only when the driver is not loaded.
  Strings installed_kernel_releases;  // the kernels for which the module is installed
  bool has_secure_boot = false;
};

// One machine, as the user's job would see it.
struct Node {
  std::string hostname;
  std::string kernel_release;
  Cpu cpu = Cpu::other;
  ExecutionContext execution_context;
  EnvironmentVariables variables;  // only the CUDA-related ones
  bool is_from_fleet_job = false;  // `variables` come from cuvet's own job, not the user's shell

  std::vector<NodeGpu> gpus;  // sorted by PCI address
  KernelDriver driver;
  DeviceFile control_device;  // /dev/nvidiactl, or its equivalent on WSL and Jetson
  DeviceFile uvm_device;
  // Why libcuda cannot load kernel modules and create device files; empty if it can.
  std::string device_setup_error;
  std::optional<Strings> kernel_log;  // NVIDIA lines since the driver loaded, if readable

  uint64_t shared_memory_bytes = 0;
  std::optional<uint64_t>
      locked_memory_limit;             // bytes; set only if limited and InfiniBand is present
  std::string engine_without_toolkit;  // Docker or Podman, if it has no NVIDIA Container Toolkit
  bool has_mps = false;

  std::vector<DriverFile> driver_files;  // in search order
  ProbeResults probe_results;
  std::vector<LiveTestResult> live_test_results;
  Strings probe_side_effects;  // system changes caused by initializing the driver
};

}  // namespace cuvet
