#include "fleet/sinfo.hpp"

#include <map>

#include "support/format.hpp"

namespace cuvet {
namespace {

// `resources` is a GRES list such as "gpu:a100:2(S:0,2),gpu:1g.5gb:7,shard:6".
int64_t count_gpus(std::string_view resources) {
  std::string without_parentheses;
  for (size_t index = 0; const std::string_view part : split(resources, "()")) {
    if (index++ % 2 == 0) without_parentheses += part;
  }
  constexpr int64_t k_max_gpu_count = 4096;
  int64_t count = 0;
  for (const std::string_view resource : split_tokens(without_parentheses, ",")) {
    const auto fields = split(resource, ":");
    if (fields.front() != "gpu") continue;
    const bool has_count = !fields.back().empty() && std::ranges::all_of(fields.back(), is_digit);
    count += has_count ? std::min(parse_integer(fields.back()), k_max_gpu_count) : 1;
  }
  return count;
}

// The name must be safe to use as a file name.
bool is_node_name(std::string_view name) {
  return !name.empty() && name[0] != '.' && std::ranges::all_of(name, [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.';
  });
}

}  // namespace

bool SlurmNode::is_powered_down() const {
  return state.contains('~') || state.starts_with("powered_down");
}

std::string SlurmNode::get_unavailable_reason() const {
  const std::string base_state(trim(state, "*~#%$@+!^-"));
  const bool is_unavailable = matches_any_glob(
      {"down*", "drain*", "fail*", "future", "inval", "unknown", "reboot*"}, base_state);
  const std::string reason_suffix = reason.empty() || reason == "none" ? "" : ": " + reason;
  if (state.contains('*')) {
    return format_string("it is not responding{}", reason == "Not responding" ? "" : reason_suffix);
  }
  if (base_state == "unknown") return "it has not reported to Slurm";
  if (is_unavailable) return format_string("it is {}{}", base_state, reason_suffix);
  return partitions.empty() ? "its partition accepts no jobs" : "";
}

std::vector<SlurmNode> parse_sinfo(std::string_view text) {
  constexpr size_t k_field_count = 7;
  std::map<std::string, SlurmNode, std::less<>> nodes_by_name;
  for (const std::string_view line : split_tokens(text, "\n")) {
    const auto fields = split(line, "|");
    if (fields.size() < k_field_count || !is_node_name(trim(fields[0]))) continue;
    SlurmNode& node = nodes_by_name[std::string(trim(fields[0]))];
    node.name = trim(fields[0]);
    Strings& partition_list = fields[2] == "up" ? node.partitions : node.closed_partitions;
    partition_list.emplace(fields[1].ends_with('*') ? partition_list.begin() : partition_list.end(),
                           trim(fields[1], "*"));
    node.state = to_lowercase(fields[3]);
    node.memory_megabytes = parse_integer(fields[4]);
    node.gpu_count = count_gpus(fields[5]);
    node.reason = trim(line.substr(fields[6].data() - line.data()));
  }
  std::vector<SlurmNode> nodes;
  nodes.reserve(nodes_by_name.size());
  for (auto& [name, node] : nodes_by_name) nodes.push_back(std::move(node));
  return nodes;
}

}  // namespace cuvet
