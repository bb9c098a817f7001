#include "api/machines.hpp"

#include "fleet/snapshot_directory.hpp"
#include "knowledge/gpus.hpp"
#include "support/format.hpp"
#include "targets/image_pull.hpp"
#include "targets/target.hpp"

namespace cuvet {

Version parse_driver(const std::string& argument) {
  if (argument.empty()) return {};
  const std::string text = to_lowercase(trim(argument));
  const std::string_view digits =
      std::string_view(text).substr(text.starts_with('r') || text.starts_with('v') ? 1 : 0);
  Version version(digits);
  constexpr int k_min_driver_branch = 100;
  if (version.get_text() == digits && version.major() >= k_min_driver_branch &&
      version.major() < 10000) {
    return version;
  }
  if (version.get_text() == digits && version.size() == 2 &&
      get_cuda_release(version).version == version) {
    return get_cuda_release(version).ptx_driver.get_leading_fields(1);
  }
  throw UsageError(
      format_string("'{}' is not a driver version such as 535 or 535.104.05", argument));
}

Gpu parse_gpu(const std::string& argument) {
  const GpuMatch match = find_gpu(argument);
  if (match.gpu) return *match.gpu;
  const std::string choices = format_list(match.suggestions, 8, "or");
  if (match.is_ambiguous) {
    throw UsageError(format_string("'{}' could be {}; give the full name or the compute capability",
                                   argument, choices));
  }
  throw UsageError(format_string("unknown GPU '{}'; {}give its compute capability, as in --gpu 8.6",
                                 argument,
                                 choices.empty() ? "" : "did you mean " + choices + "? If not, "));
}

bool is_snapshot_argument(const HostAccess& host, const std::string& argument) {
  return !is_image_reference(argument) &&
         is_snapshot(*host.tree, resolve_argument_path(*host.tree, argument, host.variables));
}

Snapshot open_snapshot(const HostAccess& host, const std::string& argument) {
  try {
    return read_snapshot(*host.tree, resolve_argument_path(*host.tree, argument, host.variables));
  } catch (const ReadError& error) {
    throw UsageError(format_string("cannot read the snapshot '{}': {}", argument, error.what()));
  }
}

NamedMachines read_named_machines(const HostAccess& host, const MachineOptions& options) {
  const Version driver = parse_driver(options.driver);
  NamedMachines named{.driver = driver};
  for (const std::string& argument : options.gpus) {
    if (to_lowercase(argument) == "all") {
      named.is_survey = true;
    } else if (!std::ranges::contains(named.machines, argument, &Machine::name)) {
      named.machines.push_back({.name = argument, .gpus = {parse_gpu(argument)}, .driver = driver});
    }
  }
  for (const std::string& argument : options.snapshots) {
    const std::string path = resolve_argument_path(*host.tree, argument, host.variables);
    if (host.tree->has_type(FileType::directory, path)) {
      auto fleet = read_fleet(*host.tree, path, host.variables);
      if (fleet.empty()) {
        throw UsageError(format_string("directory '{}' contains no snapshots (*.json)", argument));
      }
      std::ranges::move(fleet, std::back_inserter(named.machines));
    } else {
      named.machines.push_back(
          make_remote_machine(open_snapshot(host, argument).node, host.variables));
    }
  }
  if (named.is_survey && !named.machines.empty()) {
    throw UsageError("--gpu all cannot be combined with another --gpu or --machine");
  }
  std::map<std::string, int> name_counts;
  std::map<Cpu, size_t> node_counts;
  for (Machine& machine : named.machines) {
    if (machine.node) node_counts[machine.node->cpu] += machine.get_names().size();
    if (const int name_count = ++name_counts[machine.name]; name_count > 1) {
      machine.name += format_string(" ({})", name_count);
    }
  }
  if (!node_counts.empty()) {
    named.cpu =
        std::ranges::max_element(node_counts, {}, &std::pair<const Cpu, size_t>::second)->first;
  }
  return named;
}

Machine make_log_machine(const NamedMachines& named) {
  if (named.is_survey) throw UsageError("a log comes from one machine; name its GPU, not all");
  Machine machine = named.machines.empty() ? Machine() : named.machines.front();
  for (const Machine& other : named.machines) {
    if (&other == named.machines.data()) continue;
    if (other.node || machine.node) {
      throw UsageError("a log comes from one machine; give one snapshot, or GPUs");
    }
    machine.gpus.push_back(other.gpus.front());
  }
  if (named.driver) machine = {machine.name, machine.gpus, named.driver};
  return machine;
}

Machine combine_machines(const std::vector<Machine>& machines) {
  Machine combined;
  for (const Machine& machine : machines) {
    for (const Gpu& gpu : machine.gpus) {
      if (!std::ranges::contains(combined.gpus, gpu.name, &Gpu::name)) {
        combined.gpus.push_back(gpu);
      }
    }
    if (machine.driver && (!combined.driver || machine.driver < combined.driver)) {
      combined.driver = machine.driver;
    }
    if (machine.gpus.empty()) {
      combined.unchecked.push_back({machine.name, "no NVIDIA GPU detected; name one with --gpu"});
    }
  }
  return combined;
}

}  // namespace cuvet
