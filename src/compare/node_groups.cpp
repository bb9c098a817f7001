#include "compare/node_groups.hpp"

#include <set>

#include "analysis/visibility.hpp"
#include "compare/properties.hpp"
#include "support/format.hpp"
#include "support/hostlist.hpp"

namespace cuvet {
namespace {

using NodeProperties = std::map<std::string, std::string>;

std::string format_gpu_counts(const Machine& machine) {
  std::map<std::string, int> counts;
  if (machine.node) {
    for (const NodeGpu& gpu : machine.node->gpus) ++counts[gpu.name];
  } else {
    for (const Gpu& gpu : machine.gpus) ++counts[gpu.name];
  }
  Strings parts;
  for (const auto& [name, count] : counts) parts.push_back(format_string("{} x {}", count, name));
  return parts.empty() && machine.node ? "no GPU" : join(parts, ", ");
}

// Omits per-GPU properties, which depend on the job's allocation and not on the node.
NodeProperties collect_node_properties(const Machine& machine) {
  NodeProperties properties{{"GPUs", format_gpu_counts(machine)}};
  for (Property& property : list_properties(*machine.node)) {
    if (property.kind != Property::Kind::hostname && property.kind != Property::Kind::gpu) {
      properties[property.name] = std::move(property.value);
    }
  }
  return properties;
}

std::vector<NodeDifference> find_node_differences(const std::vector<MachineResult>& results) {
  constexpr size_t k_max_distinct_values = 3;
  std::map<std::string, std::set<std::string>> working_values;
  for (const MachineResult& result : results) {
    if (!result.machine.node || result.verdict > Verdict::degraded) continue;
    for (const auto& [property, value] : collect_node_properties(result.machine)) {
      working_values[property].insert(value);
    }
  }
  // The key includes the rule ids, so that the properties of one fault are adjacent.
  std::map<std::tuple<std::vector<RuleId>, std::string, std::string>, Strings> outlier_nodes;
  for (const MachineResult& result : results) {
    if (!result.machine.node || result.verdict != Verdict::fails) continue;
    for (const auto& [property, value] : collect_node_properties(result.machine)) {
      // A property that varies widely among working nodes does not distinguish a failing node.
      const auto* usual_values = find_map_value(working_values, property);
      if (usual_values != nullptr && usual_values->size() <= k_max_distinct_values &&
          !usual_values->contains(value)) {
        outlier_nodes[{result.rule_ids, property, value}].append_range(result.machine.get_names());
      }
    }
  }
  std::vector<NodeDifference> differences;
  for (auto& [key, nodes] : outlier_nodes) {
    const auto& [rules, property, value] = key;
    const std::set<std::string>& usual_values = working_values[property];
    differences.push_back(
        {std::move(nodes), property, value, {usual_values.begin(), usual_values.end()}});
  }
  std::ranges::stable_sort(differences, [](const NodeDifference& a, const NodeDifference& b) {
    return a.nodes.size() != b.nodes.size() ? a.nodes.size() > b.nodes.size() : a.nodes < b.nodes;
  });
  return differences;
}

void count_gpus(const Machine& machine, FleetSummary& summary) {
  const size_t node_count = machine.get_names().size();
  summary.node_count += node_count;
  if (!machine.node) return;
  summary.responding_node_count += node_count;
  summary.gpu_count += node_count * machine.node->gpus.size();
  if (machine.node->probe_results.cuda.has_succeeded()) {
    summary.opened_gpu_count +=
        node_count * compute_visibility(*machine.node, machine.node->variables).visible_gpus.size();
  }
}

}  // namespace

std::string FleetSummary::format_exclude_option() const {
  if (failing_nodes.empty()) return "";
  // Brackets need no quoting: the shell keeps a glob that matches no file, and #SBATCH lines are
  // usually unquoted.
  const std::string node_list = format_hostlist(failing_nodes);
  const std::string unbracketed =
      replace_all(replace_all(replace_all(node_list, "[", ""), "]", ""), ",", "");
  return "--exclude=" +
         (shell_quote(unbracketed) == unbracketed ? node_list : shell_quote(node_list));
}

std::string FleetSummary::format_coverage() const {
  return format_string("{} of {} responded; on those, {} of {} opened", responding_node_count,
                       format_count(node_count, "node"), opened_gpu_count,
                       format_count(gpu_count, "GPU"));
}

FleetSummary summarise_fleet(const Report& report) {
  FleetSummary summary{.differences = find_node_differences(report.machines)};
  std::map<std::tuple<std::string, std::string, Verdict, std::vector<RuleId>, std::string>, size_t>
      group_indices;
  for (const MachineResult& result : report.machines) {
    const Machine& machine = result.machine;
    const NodeGroup group{result.verdict,
                          {},
                          format_gpu_counts(machine),
                          machine.driver.get_text(),
                          result.rule_ids,
                          result.unknown_reason};
    const auto [entry, is_new] = group_indices.try_emplace(
        {group.gpus, group.driver, group.verdict, group.rules, group.unknown_reason},
        summary.node_groups.size());
    if (is_new) summary.node_groups.push_back(group);
    summary.node_groups[entry->second].nodes.append_range(machine.get_names());
    if (result.verdict == Verdict::fails) summary.failing_nodes.append_range(machine.get_names());
    if (result.verdict == Verdict::unknown) summary.unknown_nodes.append_range(machine.get_names());
    count_gpus(machine, summary);
  }
  std::ranges::stable_sort(summary.node_groups, std::greater(), &NodeGroup::verdict);
  return summary;
}

}  // namespace cuvet
