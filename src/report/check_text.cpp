#include "report/check_text.hpp"

#include <array>

#include "fixes/commands.hpp"
#include "report/fleet_text.hpp"
#include "report/gpu_support_text.hpp"
#include "report/loaded_libraries_text.hpp"
#include "report/node_text.hpp"
#include "support/format.hpp"
#include "support/hostlist.hpp"
#include "support/unique.hpp"

namespace cuvet {
namespace {

constexpr size_t k_max_table_rows = 8;

TextStyle get_text_style(Severity severity) {
  return std::array{TextStyle::accent, TextStyle::warning, TextStyle::error}.at(
      static_cast<size_t>(severity));
}

TextStyle get_text_style(Verdict verdict) {
  return std::array{TextStyle::success, TextStyle::warning, TextStyle::warning, TextStyle::error}
      .at(static_cast<size_t>(verdict));
}

void write_truncated_table(TerminalWriter& writer, std::vector<StyledLine> rows, bool verbose) {
  const size_t omitted_count =
      verbose || rows.size() <= k_max_table_rows + 1 ? 0 : rows.size() - k_max_table_rows;
  rows.erase(rows.end() - static_cast<ptrdiff_t>(omitted_count), rows.end());
  writer.write_table(4, rows);
  if (omitted_count > 0) {
    writer.write_paragraph(
        {"    "},
        {{format_string("and {} more; --verbose shows them", omitted_count), TextStyle::dim}});
  }
}

void write_fix(TerminalWriter& writer, const Fix& fix) {
  writer.write_paragraph({"  ", {"help: ", TextStyle::success}},
                         {format_summary(fix), {format_fix_status(fix), TextStyle::dim}});
  for (const std::string& command : format_commands(fix)) {
    writer.write_verbatim({"        ", {command, TextStyle::bold}});
  }
}

void write_target_heading(TerminalWriter& writer, const Software& software) {
  if (software.target->is_machine_only()) return;
  Strings names;
  for (const Root& root : software.roots) {
    if (root.feature.empty()) {
      // The name of a recipe's toolkit already has its release.
      const bool is_toolkit = root.recipe_origin && root.kind == Root::Kind::library;
      names.push_back(root.cuda && !root.is_cpu_only && !is_toolkit
                          ? format_string("{} (CUDA {})", root.name, root.cuda.get_text())
                          : root.name);
    }
  }
  remove_duplicates(names);
  const std::string path = software.format_path(software.target->path);
  const bool has_distinct_names = !names.empty() && names != Strings{get_file_name(path)};
  writer.write_paragraph(
      {}, {{path, TextStyle::bold}, {has_distinct_names ? ": " + format_list(names, 8) : ""}});
}

std::string format_machine(const MachineResult& result) {
  const Machine& machine = result.machine;
  Strings gpus;
  for (const Gpu& gpu : machine.gpus) {
    gpus.push_back(gpu.name == gpu.arch.get_sm_name()
                       ? gpu.name
                       : format_string("{} ({})", gpu.name, gpu.arch.get_sm_name()));
  }
  if (gpus.empty()) {
    return "on " + (machine.node && !machine.variables_override
                        ? "a machine with no GPU to evaluate"
                        : machine.name);
  }
  std::string text =
      "on " + (machine.variables_override ? machine.name + ": " : "") + format_list(gpus);
  if (machine.driver) text += " with driver " + machine.driver.get_text();
  if (machine.node && !machine.node->execution_context.format_description().empty()) {
    text += ", in " + machine.node->execution_context.format_description();
  }
  if (machine.driver || machine.node) return text;
  if (result.verdict >= Verdict::unknown || !result.minimum_driver.driver) return text;
  if (is_tegra(machine.gpus.front().arch)) return text;
  const int last_driver = get_last_driver_branch(machine.gpus.front().arch);
  return format_string("{} with driver {} {}", text, result.minimum_driver.to_string(),
                       last_driver == 0 ? "or later" : format_string("to {}", last_driver));
}

void write_unused_targets(TerminalWriter& writer, const Report& report) {
  std::map<std::string, Strings> targets_by_package;
  for (const auto& [package, size] : report.unused_targets) {
    targets_by_package[package].push_back(
        format_string("{} ({})", size.target, format_byte_size(size.bytes)));
  }
  for (const auto& [package, targets] : targets_by_package) {
    writer.write_blank_line();
    writer.write_paragraph({{"unused: ", TextStyle::accent}},
                           {format_string("none of these GPUs would load {} in {}",
                                          format_list(targets, 16), get_file_name(package))});
  }
}

void write_verdicts(TerminalWriter& writer, const Report& report) {
  std::vector<StyledLine> rows;
  if (report.is_survey) {
    const auto supported_count = std::ranges::count_if(
        report.machines, [](const auto& result) { return result.verdict <= Verdict::degraded; });
    rows.push_back(
        {make_verdict_span(report.verdict),
         format_string("runs on {} of {} kinds of GPU", supported_count, report.machines.size())});
  } else {
    for (const MachineResult& result : report.machines) {
      rows.push_back({make_verdict_span(result.verdict), format_machine(result)});
    }
  }
  writer.write_table(0, rows);

  Strings hints;
  if (!report.ignored_rules.empty()) {
    hints.push_back("ignored " + format_list(report.ignored_rules));
  }
  if (!report.findings.empty()) {
    const Finding& first_finding = report.findings.front();
    hints.push_back(first_finding.severity == Severity::note
                        ? "--verbose explains the notes"
                        : format_string("`cuvet rule {}` gives background and sources",
                                        to_string(first_finding.rule_id)));
  }
  if (!hints.empty()) writer.write_paragraph({{join(hints, "; "), TextStyle::dim}});
}

void write_fleet_report(TerminalWriter& writer, const Report& report, bool verbose) {
  for (const Finding& finding : report.findings) {
    write_finding(writer, finding, verbose, {format_hostlist(finding.machines)});
  }
  // Entries that affect the verdict appear as reasons in the node table instead.
  std::vector<Unchecked> unchecked = report.unchecked;
  std::erase_if(unchecked, [](const Unchecked& entry) { return entry.affects_verdict; });
  write_unchecked(writer, unchecked, verbose);
  write_fleet(writer, summarise_fleet(report));
}

}  // namespace

void write_finding(TerminalWriter& writer, const Finding& finding, bool verbose,
                   const Strings& machine_names) {
  writer.write_blank_line();

  writer.write_paragraph(
      {}, {{format_string("{}[{}]", to_string(finding.severity), to_string(finding.rule_id)),
            get_text_style(finding.severity)},
           {(finding.basis == Basis::suspected ? " (suspected): " : ": ") + format_summary(finding),
            finding.severity == Severity::note ? TextStyle::plain : TextStyle::bold},
           {machine_names.empty() ? "" : " (on " + format_list(machine_names) + ")"}});
  // Without `verbose` a note shows only its headline, unless it requires a change to the user's
  // code.
  const bool needs_no_code_change = finding.fixes.empty() ||
                                    !finding.fixes.front().actions.empty() ||
                                    finding.rule_id != RuleId::library_missing;
  if (finding.severity == Severity::note && !verbose && needs_no_code_change) return;

  std::vector<StyledLine> rows;
  rows.reserve(finding.evidence.size());
  for (const Evidence& evidence : finding.evidence) {
    rows.push_back({abbreviate_site_packages(to_string(evidence.location)),
                    abbreviate_site_packages(evidence.text)});
  }
  write_truncated_table(writer, rows, verbose);
  if (!finding.symptoms.empty()) {
    writer.write_paragraph({"  ", {"expected error: ", TextStyle::accent}},
                           {join(finding.symptoms, "; ")});
  }
  for (const Remark& remark : finding.remarks) {
    writer.write_paragraph({"  ", {"note: ", TextStyle::accent}}, {remark.text});
  }
  for (const Fix& fix : finding.fixes) write_fix(writer, fix);
  if (!finding.administrator_message.empty()) {
    writer.write_paragraph({"  ", {"to send to your administrator:", TextStyle::accent}});
    writer.write_paragraph({"        "}, {finding.administrator_message});
  }
}

std::string format_fix_status(const Fix& fix) {
  if (fix.actions.empty()) return "";
  return format_string(" ({}{})", fix.needs_root ? "needs root; " : "",
                       fix.is_verified ? "checked" : "unverified");
}

TextSpan make_verdict_span(Verdict verdict) {
  return {std::string(to_string(verdict)), get_text_style(verdict)};
}

void write_unchecked(TerminalWriter& writer, const std::vector<Unchecked>& unchecked,
                     bool verbose) {
  if (unchecked.empty()) return;
  writer.write_blank_line();
  writer.write_paragraph({{"unchecked", TextStyle::warning}, ":"});
  std::vector<StyledLine> rows;
  for (const bool affects_verdict : {true, false}) {
    for (const Unchecked& entry : unchecked) {
      if (entry.affects_verdict == affects_verdict) {
        rows.push_back({abbreviate_site_packages(entry.subject), entry.reason});
      }
    }
  }
  write_truncated_table(writer, rows, verbose);
}

void write_report(TerminalWriter& writer, const Report& report, bool verbose) {
  for (const Software& software : report.get_software()) write_target_heading(writer, software);
  for (const Software& software : report.get_software()) {
    if (verbose || !software.target->mapped_libraries.empty()) {
      write_loaded_libraries(writer, software, verbose);
    }
  }
  if (!report.config_file.empty()) {
    writer.write_paragraph({{"settings from " + report.config_file, TextStyle::dim}});
  }
  if (report.is_fleet) return write_fleet_report(writer, report, verbose);
  for (const MachineResult& result : report.machines) {
    if (result.machine.node) write_node(writer, *result.machine.node, verbose);
  }
  for (const Finding& finding : report.findings) {
    const bool affects_subset =
        !report.is_survey && finding.machines.size() < report.machines.size();
    write_finding(writer, finding, verbose, affects_subset ? finding.machines : Strings());
  }
  write_unchecked(writer, report.unchecked, verbose);
  write_unused_targets(writer, report);

  writer.write_blank_line();
  const bool lacks_gpu = std::ranges::any_of(
      report.machines, [](const auto& result) { return result.machine.gpus.empty(); });
  if (!report.gpu_support.empty() && (report.is_survey || lacks_gpu || verbose)) {
    write_support_table(writer, report.gpu_support);
  } else {
    write_support_ranges(writer, report.gpu_support);
  }
  writer.write_blank_line();
  write_verdicts(writer, report);
}

}  // namespace cuvet
