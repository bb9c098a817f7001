#include "report/fleet_text.hpp"

#include "report/check_text.hpp"
#include "support/format.hpp"
#include "support/hostlist.hpp"

namespace cuvet {
namespace {

void write_differences(TerminalWriter& writer, const std::vector<NodeDifference>& differences) {
  for (auto first = differences.begin(); first != differences.end();) {
    std::vector<StyledLine> rows;
    auto next = first;
    for (; next != differences.end() && next->nodes == first->nodes; ++next) {
      rows.push_back({next->property, format_string("{} (working nodes: {})", next->value,
                                                    join(next->working_node_values, "; "))});
    }
    writer.write_blank_line();
    writer.write_paragraph(
        {"Differences on ", {format_hostlist(first->nodes), TextStyle::bold}, ":"});
    writer.write_table(4, rows);
    first = next;
  }
}

}  // namespace

std::string format_hardware(const NodeGroup& group) {
  return group.gpus + (group.driver.empty() ? "" : ", driver " + group.driver);
}

void write_fleet(TerminalWriter& writer, const FleetSummary& summary) {
  write_differences(writer, summary.differences);
  std::vector<StyledLine> rows;
  for (const NodeGroup& group : summary.node_groups) {
    Strings parts{join(format_rule_ids(group.rules), ", "), group.unknown_reason,
                  format_hardware(group)};
    std::erase(parts, "");
    rows.push_back({make_verdict_span(group.verdict), std::to_string(group.nodes.size()),
                    format_hostlist(group.nodes) + ": " + join(parts, "; ")});
  }
  writer.write_blank_line();
  writer.write_table(0, rows, " r");
  writer.write_paragraph({{summary.format_coverage(), TextStyle::dim}});
  writer.write_blank_line();
  if (!summary.failing_nodes.empty()) {
    writer.write_paragraph({summary.failing_nodes.size() == summary.node_count
                                ? "It fails on every node:"
                                : "To exclude the failing nodes:"});
    writer.write_verbatim({"        ", {summary.format_exclude_option(), TextStyle::bold}});
  }
  if (!summary.unknown_nodes.empty()) {
    writer.write_paragraph({"Not known to work:"});
    writer.write_verbatim({"        ", format_hostlist(summary.unknown_nodes)});
  }
}

}  // namespace cuvet
