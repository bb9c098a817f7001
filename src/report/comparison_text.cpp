#include "report/comparison_text.hpp"

#include "report/check_text.hpp"
#include "report/loaded_libraries_text.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// For a search path variable, lists only the directories that were added or removed.
std::string format_change(const PropertyChange& change) {
  if (change.before.empty()) return "new: " + abbreviate_site_packages(change.after);
  if (change.after.empty()) return "removed: " + abbreviate_site_packages(change.before);
  Strings parts;
  if (change.is_search_path) {
    const auto before = split(change.before, ":");
    const auto after = split(change.after, ":");
    for (const std::string_view directory : after) {
      if (!contains(before, directory)) parts.push_back(format_string("added {}", directory));
    }
    for (const std::string_view directory : before) {
      if (!contains(after, directory)) parts.push_back(format_string("removed {}", directory));
    }
  }
  return parts.empty() ? abbreviate_site_packages(change.before) + " -> " +
                             abbreviate_site_packages(change.after)
                       : join(parts, "; ");
}

void write_changes(TerminalWriter& writer, const Comparison& comparison, bool is_relevant,
                   size_t max_rows) {
  std::vector<StyledLine> rows;
  for (const PropertyChange& change : comparison.changes) {
    if (change.is_relevant == is_relevant) rows.push_back({change.name, format_change(change)});
  }
  if (rows.empty()) return;
  const size_t omitted_count = rows.size() - std::min(rows.size(), max_rows);
  rows.erase(rows.end() - static_cast<ptrdiff_t>(omitted_count), rows.end());
  writer.write_blank_line();
  writer.write_paragraph({{is_relevant                              ? "relevant changes:"
                           : comparison.changes.front().is_relevant ? "other changes:"
                                                                    : "changes:",
                           TextStyle::bold}});
  writer.write_table(4, rows);
  if (omitted_count > 0) {
    writer.write_paragraph(
        {"    "},
        {{format_string("and {} more; --verbose shows them", omitted_count), TextStyle::dim}});
  }
}

}  // namespace

void write_comparison(TerminalWriter& writer, const Comparison& comparison, bool verbose) {
  constexpr size_t k_max_change_rows = 40;
  writer.write_paragraph({make_verdict_span(comparison.before), " -> ",
                          make_verdict_span(comparison.after),
                          comparison.changes.empty() ? "; none of the facts differs" : ""});
  write_changes(writer, comparison, true, SIZE_MAX);
  for (const Finding& finding : comparison.new_findings) write_finding(writer, finding, verbose);
  for (const Finding& finding : comparison.resolved_findings) {
    writer.write_blank_line();
    writer.write_paragraph(
        {{format_string("resolved[{}]", to_string(finding.rule_id)), TextStyle::success},
         ": " + format_summary(finding)});
  }
  write_changes(writer, comparison, false, verbose ? SIZE_MAX : k_max_change_rows);
}

}  // namespace cuvet
