#pragma once

#include <optional>

#include "check/report.hpp"
#include "engine/waivers.hpp"
#include "search/fix_constraints.hpp"
#include "support/child_process.hpp"
#include "targets/process_tree.hpp"

// The parameters of `Checker`. Relative paths start at the working directory of its variables.
namespace cuvet {

// If `gpus` and `snapshots` are both empty, the machine is this host.
struct MachineOptions {
  Strings gpus;        // names, compute capabilities, or "all"
  std::string driver;  // a version such as 535 or 535.104.05
  Strings snapshots;   // snapshot files, or directories of them
};

struct HostOptions {
  std::optional<Seconds> timeout;  // for each driver call; the default scales with the GPU count
  bool calls_driver = true;        // if false, only /proc, /sys and /dev are read
};

struct CheckOptions {
  // Paths or image references. If empty, the Python environment that the variables select.
  Strings targets;
  const ProcessTree* processes = nullptr;  // running programs to check instead of `targets`
  bool is_machine_only = false;            // check no software

  MachineOptions machine;
  HostOptions host;
  std::shared_ptr<const Node> node;  // a result of `Checker::inspect_host`, to use as this host
  bool runs_live_tests = false;

  Strings packages;  // check only these; empty for all
  Version python;    // for a recipe that specifies none
  FixConstraints constraints;
  Strings ignored_rules;
  std::vector<Waiver> waivers;
  std::string config_file;  // the source of these options, for the report
  bool reads_shadowed_files = false;

  // For an Apptainer image: as with its --cleanenv and --no-home.
  bool cleans_environment = false;
  bool hides_home = false;
};

struct ExplainOptions {
  MachineOptions machine;  // if empty, the machine is inferred from the log
  // A report of `Checker::check` on the machine that wrote the log. It replaces `machine`.
  const Report* check_report = nullptr;
  std::vector<Unchecked> unchecked;  // parts of the log that could not be read
  Version python;
  FixConstraints constraints;
};

struct SuggestOptions {
  std::vector<Requirement> packages;
  MachineOptions machine;
  Version python;
  FixConstraints constraints;
  std::optional<Installer> installer = Installer::pip;  // nullopt requests a container image
};

struct InspectOptions {
  Strings targets;
  bool lists_kernels = false;
  Strings gpus;  // kernels with no code for these are listed first
};

struct CompareOptions {
  std::string before;  // a snapshot or a target
  std::string after;
  MachineOptions machine;
};

}  // namespace cuvet
