#include "fixes/node_fixes.hpp"

#include "fixes/commands.hpp"
#include "knowledge/node_fixes.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// Replaces each {name} in `command`. A name without a value is uppercased, for the user to replace.
std::string substitute_placeholders(std::string_view command,
                                    const std::map<std::string, std::string>& placeholder_values) {
  std::string result;
  for (size_t open_offset = command.find('{'); open_offset != std::string_view::npos;
       open_offset = command.find('{')) {
    const size_t close_offset = command.find('}', open_offset);
    const std::string name(command.substr(open_offset + 1, close_offset - open_offset - 1));
    const std::string* value = find_map_value(placeholder_values, name);
    result += command.substr(0, open_offset);
    result += value == nullptr || value->empty() ? to_uppercase(name) : shell_quote(*value);
    command.remove_prefix(close_offset + 1);
  }
  return result.append(command);
}

}  // namespace

void add_node_fixes(Finding& finding, const Node& node, NodeFixId id,
                    std::map<std::string, std::string> placeholder_values) {
  placeholder_values.try_emplace("host", node.execution_context.node_name.empty()
                                             ? node.hostname.substr(0, node.hostname.find('.'))
                                             : node.execution_context.node_name);
  placeholder_values.try_emplace("kernel", node.kernel_release);
  placeholder_values.try_emplace("branch", node.driver.version.get_leading_fields(1).get_text());
  const Strings tags = node.execution_context.get_tags();
  const auto has_tag = [&](const std::string& tag) { return contains(tags, tag); };
  for (const NodeFix& node_fix : get_node_fixes()) {
    if (node_fix.id != id || std::ranges::any_of(node_fix.excluded_contexts, has_tag)) continue;
    if (!node_fix.contexts.empty() && std::ranges::none_of(node_fix.contexts, has_tag)) continue;
    Fix& fix = finding.fixes.emplace_back(Fix{.summary = node_fix.summary,
                                              .caveats = node_fix.caveats,
                                              .needs_root = node_fix.needs_root});
    if (node_fix.excludes_node) fix.actions.push_back(ExcludeNodes{placeholder_values.at("host")});
    for (const std::string& command : node_fix.commands) {
      fix.actions.push_back(RunCommand{substitute_placeholders(command, placeholder_values)});
    }
  }
}

std::string format_administrator_message(const Finding& finding, const Node& node) {
  const auto fix = std::ranges::find_if(finding.fixes, &Fix::needs_root);
  if (fix == finding.fixes.end()) return "";
  constexpr size_t k_max_evidence_count = 4;
  Strings evidence_lines;
  for (const Evidence& item : finding.evidence) {
    if (evidence_lines.size() < k_max_evidence_count) {
      evidence_lines.push_back(to_string(item.location) + ": " + item.text);
    }
  }
  const std::string job_suffix = node.execution_context.job_id.empty()
                                     ? ""
                                     : " (Slurm job " + node.execution_context.job_id + ")";
  const Strings commands = format_commands(*fix);
  return format_string("On {}{}, {}. {}. Root access is required to {}{}. Could you have a look?",
                       node.hostname.empty() ? "this machine" : node.hostname, job_suffix,
                       finding.summary, join(evidence_lines, "; "), fix->summary,
                       commands.empty() ? "" : ": `" + commands.front() + "`");
}

}  // namespace cuvet
