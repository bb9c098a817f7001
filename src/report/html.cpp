// Converts a Report to the values that report.html.mustache refers to.

#include "report/html.hpp"

#include <kainjow/mustache.hpp>

#include <array>

#include "fixes/commands.hpp"
#include "report/check_text.hpp"
#include "report/fleet_text.hpp"
#include "report/html_template.hpp"
#include "support/hostlist.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

using TemplateValue = kainjow::mustache::data;
using TemplateObject = kainjow::mustache::object;

// Applied to every {{value}}. The template must not use {{{value}}}, which bypasses it.
std::string escape_html(const std::string& text) {
  return kainjow::mustache::html_escape(escape_unprintable(redact_secrets(text)));
}

template <typename Range, typename Convert = std::identity>
TemplateValue make_template_list(const Range& items, const Convert& convert = {}) {
  TemplateValue list(TemplateValue::type::list);
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// Mustache renders a section for an empty string, but not for false.
TemplateValue make_optional_text(const std::string& text) {
  return text.empty() ? TemplateValue(false) : TemplateValue(text);
}

// The cell has a symbol and a label, so that it does not rely on colour.
TemplateObject make_status_cell(Verdict verdict, std::string_view label) {
  constexpr std::array k_symbols{"✓", "△", "?", "✗"};
  return {{"verdict", std::string(to_string(verdict))},
          {"symbol", k_symbols.at(static_cast<size_t>(verdict))},
          {"label", std::string(label)}};
}

TemplateObject make_verdict_cell(Verdict verdict) {
  return make_status_cell(verdict, to_string(verdict));
}

TemplateObject make_support_level_cell(SupportLevel support_level) {
  if (support_level == SupportLevel::native) return make_status_cell(Verdict::ok, "native");
  if (support_level == SupportLevel::jit) return make_status_cell(Verdict::degraded, "JIT");
  return make_status_cell(Verdict::fails,
                          support_level == SupportLevel::predates_gpu ? "too old" : "none");
}

TemplateValue make_fleet_value(const FleetSummary& summary) {
  std::vector<RuleId> rules;
  for (const NodeGroup& group : summary.node_groups) {
    for (const RuleId rule : group.rules) append_unique(rules, rule);
  }
  const auto make_group = [&](const NodeGroup& group) {
    const auto make_rule_cell = [&](RuleId rule) {
      return TemplateObject{{"is_found", contains(group.rules, rule)}};
    };
    return TemplateObject{{"nodes", format_hostlist(group.nodes)},
                          {"description", group.unknown_reason.empty() ? format_hardware(group)
                                                                       : group.unknown_reason},
                          {"status", make_verdict_cell(group.verdict)},
                          {"rule_cells", make_template_list(rules, make_rule_cell)}};
  };
  const auto make_difference = [](const NodeDifference& difference) {
    return TemplateObject{{"property", difference.property},
                          {"nodes", format_hostlist(difference.nodes)},
                          {"value", difference.value},
                          {"working_node_values", join(difference.working_node_values, "; ")}};
  };
  return TemplateObject{{"rules", make_template_list(format_rule_ids(rules))},
                        {"node_groups", make_template_list(summary.node_groups, make_group)},
                        {"coverage", summary.format_coverage()},
                        {"exclude_option", make_optional_text(summary.format_exclude_option())},
                        {"has_differences", !summary.differences.empty()},
                        {"differences", make_template_list(summary.differences, make_difference)}};
}

TemplateValue make_matrix_value(const CompatibilityMatrix& matrix) {
  std::vector<Verdict> verdicts;
  for (const CompatibilityMatrix::Column& column : matrix.columns) {
    if (column.verdict) verdicts.push_back(*column.verdict);
  }
  if (verdicts.empty() && matrix.rows.empty()) return false;
  const auto make_column = [](const CompatibilityMatrix::Column& column) {
    return TemplateObject{{"name", column.name}, {"arch", column.arch.get_sm_name()}};
  };
  const auto make_row = [](const CompatibilityMatrix::Row& row) {
    return TemplateObject{
        {"name", row.name},
        {"path", row.path},
        {"root_name", row.root_name},
        {"feature", make_optional_text(row.feature)},
        {"cells", make_template_list(row.support_levels, make_support_level_cell)}};
  };
  return TemplateObject{{"columns", make_template_list(matrix.columns, make_column)},
                        {"has_verdicts", !verdicts.empty()},
                        {"verdicts", make_template_list(verdicts, make_verdict_cell)},
                        {"rows", make_template_list(matrix.rows, make_row)}};
}

TemplateValue make_finding_value(const Finding& finding, bool is_fleet) {
  const auto make_evidence = [](const Evidence& evidence) {
    return TemplateObject{{"location", to_string(evidence.location)}, {"text", evidence.text}};
  };
  const auto make_fix = [](const Fix& fix) {
    return TemplateObject{{"summary", format_summary(fix)},
                          {"status", format_fix_status(fix)},
                          {"commands", make_template_list(format_commands(fix))}};
  };
  return TemplateObject{
      {"severity", std::string(to_string(finding.severity))},
      {"rule_id", std::string(to_string(finding.rule_id))},
      {"summary", format_summary(finding)},
      {"basis", std::string(to_string(finding.basis))},
      {"machines", is_fleet ? format_hostlist(finding.machines) : format_list(finding.machines)},
      {"evidence", make_template_list(finding.evidence, make_evidence)},
      {"symptoms", make_optional_text(join(finding.symptoms, "; "))},
      {"remarks",
       make_template_list(finding.remarks, [](const Remark& remark) { return remark.text; })},
      {"fixes", make_template_list(finding.fixes, make_fix)}};
}

TemplateValue make_report_value(const Report& report) {
  Strings target_paths;
  for (const Software& software : report.get_software()) {
    target_paths.push_back(software.format_path(software.target->path));
  }
  const auto make_finding = [&](const Finding& finding) {
    return make_finding_value(finding, report.is_fleet);
  };
  const auto make_unchecked = [](const Unchecked& entry) {
    return TemplateObject{{"subject", entry.subject}, {"reason", entry.reason}};
  };
  return TemplateObject{
      {"verdict", std::string(to_string(report.verdict))},
      {"targets", format_list(target_paths, 12)},
      {"config_file", make_optional_text(report.config_file)},
      {"ignored_rules", make_optional_text(format_list(report.ignored_rules))},
      {"fleet", report.is_fleet ? make_fleet_value(summarise_fleet(report)) : TemplateValue(false)},
      {"matrix", make_matrix_value(report.compatibility)},
      {"has_findings", !report.findings.empty()},
      {"findings", make_template_list(report.findings, make_finding)},
      {"has_unchecked", !report.unchecked.empty()},
      {"unchecked", make_template_list(report.unchecked, make_unchecked)}};
}

}  // namespace

std::string to_html(const Report& report) {
  kainjow::mustache::mustache page(get_html_template());
  if (!page.is_valid()) throw std::logic_error("invalid HTML template: " + page.error_message());
  page.set_custom_escape(escape_html);
  return page.render(make_report_value(report));
}

}  // namespace cuvet
