#include "fleet/snapshot_directory.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "files/save.hpp"
#include "knowledge/node.hpp"
#include "snapshot/snapshot.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/hostlist.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_snapshot_extension = ".json";
constexpr const char* k_missing_nodes_file = "unanswered.txt";

// Takes the variables that Slurm sets from `snapshot_variables`, and the others from
// `shell_variables`, as the user's job would inherit them.
EnvironmentVariables make_job_variables(const EnvironmentVariables& snapshot_variables,
                                        const EnvironmentVariables& shell_variables) {
  const auto is_slurm_variable = [](const auto& entry) {
    return entry.first == "CUDA_VISIBLE_DEVICES" || entry.first.starts_with("SLURM_");
  };
  EnvironmentVariables variables = filter_cuda_variables(shell_variables);
  std::erase_if(variables.values, is_slurm_variable);
  std::ranges::copy_if(snapshot_variables.values,
                       std::inserter(variables.values, variables.values.end()), is_slurm_variable);
  return variables;
}

// Returns a key that is equal for nodes that no rule distinguishes.
std::string compute_equivalence_key(Node node) {
  std::string* visible_devices = find_map_value(node.variables.values, "CUDA_VISIBLE_DEVICES");
  for (size_t index = 0; index < node.gpus.size(); ++index) {
    std::string& uuid = node.gpus[index].uuid;
    if (uuid.empty()) continue;
    const std::string alias = format_string("GPU #{}", index);
    std::ranges::replace(node.probe_results.visible_uuids, uuid, alias);
    if (visible_devices != nullptr) *visible_devices = replace_all(*visible_devices, uuid, alias);
    uuid = alias;
  }
  // Round down to GiB: /dev/shm is half of the memory, which varies by a few pages between nodes.
  constexpr int k_gibibyte_bits = 30;
  if (node.shared_memory_bytes >> k_gibibyte_bits > 1) {
    node.shared_memory_bytes = node.shared_memory_bytes >> k_gibibyte_bits << k_gibibyte_bits;
  }
  return to_json(Snapshot{.node = std::move(node)});
}

struct SnapshotEntry {
  std::string stem;
  std::string slurm_name;
  std::shared_ptr<const Node> node;  // shared by equivalent nodes
  std::string error;
};

std::vector<SnapshotEntry> read_snapshot_entries(const FileTree& tree,
                                                 const std::string& directory) {
  std::vector<SnapshotEntry> entries;
  for (const DirectoryEntry& file : tree.list_directory(directory)) {
    if (file.name.ends_with(k_snapshot_extension)) {
      entries.push_back({file.name.substr(0, file.name.size() - k_snapshot_extension.size())});
    }
  }
  std::ranges::sort(entries, {}, &SnapshotEntry::stem);
  std::unordered_map<std::string, std::pair<size_t, std::shared_ptr<Node>>> nodes_by_key;
  std::mutex mutex;
  parallel_for(entries.size(), [&](size_t index) {
    SnapshotEntry& entry = entries[index];
    try {
      Node node = read_snapshot(tree, get_snapshot_path(directory, entry.stem)).node;
      entry.slurm_name = std::exchange(node.execution_context.node_name, "");
      node.hostname.clear();
      if (!node.execution_context.job_id.empty()) node.execution_context.job_id = "any";
      std::string key = compute_equivalence_key(node);
      const std::scoped_lock lock(mutex);
      auto& [first_index, shared_node] = nodes_by_key[std::move(key)];
      // The first node by name represents its group, regardless of thread order.
      if (!shared_node || index < first_index) {
        first_index = index;
        if (!shared_node) shared_node = std::make_shared<Node>();
        *shared_node = std::move(node);
      }
      entry.node = shared_node;
    } catch (const ReadError& error) {
      entry.error = format_string("its snapshot cannot be read: {}", error.what());
    }
  });
  return entries;
}

}  // namespace

Machine make_remote_machine(Node node, const EnvironmentVariables& shell_variables) {
  Machine machine = make_machine(std::make_shared<Node>(std::move(node)));
  const Node& saved_node = *machine.node;
  machine.variables_override = saved_node.is_from_fleet_job
                                   ? make_job_variables(saved_node.variables, shell_variables)
                                   : saved_node.variables;
  return machine;
}

std::vector<Machine> read_fleet(const FileTree& tree, const std::string& directory,
                                const EnvironmentVariables& shell_variables) {
  const std::vector<SnapshotEntry> entries = read_snapshot_entries(tree, directory);
  ReasonsByNode reasons = read_missing_nodes(tree, directory);
  std::map<std::string_view, int> name_counts;
  for (const SnapshotEntry& entry : entries) {
    ++name_counts[entry.slurm_name];
    if (entry.slurm_name != entry.stem) ++name_counts[entry.stem];
  }
  std::vector<Machine> machines;
  std::map<const Node*, size_t> machine_indices;
  for (const SnapshotEntry& entry : entries) {
    const bool has_unique_name = !entry.slurm_name.empty() && name_counts[entry.slurm_name] == 1;
    const std::string& name = has_unique_name ? entry.slurm_name : entry.stem;
    if (!entry.node) {
      reasons[name] = entry.error;
      continue;
    }
    reasons.erase(name);
    const auto [index_entry, is_new] =
        machine_indices.try_emplace(entry.node.get(), machines.size());
    if (is_new) machines.push_back(make_remote_machine(*entry.node, shell_variables));
    machines[index_entry->second].node_names.push_back(name);
  }
  std::map<std::string, Strings> nodes_by_reason;
  for (const auto& [name, reason] : reasons) nodes_by_reason[reason].push_back(name);
  for (auto& [reason, names] : nodes_by_reason) {
    machines.push_back(
        {.unchecked = {{format_hostlist(names), reason}}, .node_names = std::move(names)});
  }
  for (Machine& machine : machines) machine.name = format_hostlist(machine.node_names);
  return machines;
}

std::string get_snapshot_path(const std::string& directory, const std::string& node_name) {
  return format_string("{}/{}{}", directory, node_name, k_snapshot_extension);
}

bool has_snapshot(const FileTree& tree, const std::string& directory,
                  const std::string& node_name) {
  try {
    (void)read_snapshot(tree, get_snapshot_path(directory, node_name));
    return true;
  } catch (const ReadError&) {
    return false;
  }
}

ReasonsByNode read_missing_nodes(const FileTree& tree, const std::string& directory) {
  ReasonsByNode reasons;
  const std::string text =
      decode_text_file(tree.read_text(join_path(directory, k_missing_nodes_file)).value_or(""));
  for (const std::string_view line : split_tokens(text, "\r\n")) {
    const std::string_view trimmed_line = trim(line);
    const size_t name_size = std::min(trimmed_line.find_first_of(" \t"), trimmed_line.size());
    const std::string_view reason = trim(trimmed_line.substr(name_size));
    if (name_size > 0 && trimmed_line[0] != '#') {
      reasons[std::string(trimmed_line.substr(0, name_size))] =
          reason.empty() ? "it did not respond" : reason;
    }
  }
  return reasons;
}

void save_missing_nodes(const std::string& directory, const ReasonsByNode& reasons) {
  std::string text = "# Nodes with no snapshot, and the reason\n";
  for (const auto& [node, reason] : reasons) {
    text += format_string("{}\t{}\n", node, escape_unprintable(reason));
  }
  save_file(join_path(directory, k_missing_nodes_file), text);
}

}  // namespace cuvet
