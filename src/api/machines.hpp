#pragma once

#include "api/host_access.hpp"
#include "api/options.hpp"
#include "facts/machine.hpp"
#include "snapshot/snapshot.hpp"

// Parses the machines of `MachineOptions`. Each function throws UsageError for an invalid
// argument.
namespace cuvet {

// Accepts 535, R535, 535.104.05, or the "CUDA Version" that nvidia-smi shows. Returns an empty
// version if `argument` is empty.
Version parse_driver(const std::string& argument);
Gpu parse_gpu(const std::string& argument);
bool is_snapshot_argument(const HostAccess& host, const std::string& argument);
Snapshot open_snapshot(const HostAccess& host, const std::string& argument);

// The machines of --gpu and --machine.
struct NamedMachines {
  std::vector<Machine> machines;
  bool is_survey = false;  // --gpu all
  Version driver;
  Cpu cpu = Cpu::other;  // the most common CPU among the snapshots; `other` if there are none
};

NamedMachines read_named_machines(const HostAccess& host, const MachineOptions& options);

// Returns the machine that wrote a log; it is empty if `named` has none.
Machine make_log_machine(const NamedMachines& named);

// Returns one machine with every GPU and the oldest driver, so that one installation fits all
// `machines`.
Machine combine_machines(const std::vector<Machine>& machines);

}  // namespace cuvet
