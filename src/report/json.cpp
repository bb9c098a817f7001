#include "report/json.hpp"

#include <nlohmann/json.hpp>

#include <span>

#include "compare/node_groups.hpp"
#include "fixes/commands.hpp"
#include "support/hostlist.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

using Json = nlohmann::ordered_json;

constexpr int k_report_schema_version = 1;

void redact_strings(Json& json) {
  if (json.is_string()) json = redact_secrets(json.get_ref<const std::string&>());
  if (json.is_structured()) std::ranges::for_each(json, redact_strings);
}

// Escapes non-ASCII characters, so that the output cannot contain terminal control sequences.
std::string serialize_json(Json json) {
  redact_strings(json);
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

template <typename Range, typename Convert>
Json make_json_array(const Range& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json make_nullable_string(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json make_driver_json(const MinimumDriver& minimum_driver) {
  return minimum_driver.is_beyond_table ? Json()
                                        : make_nullable_string(minimum_driver.driver.get_text());
}

Json make_fix_json(const Fix& fix) {
  return {{"summary", format_summary(fix)},
          {"commands", format_commands(fix)},
          {"needs_root", fix.needs_root},
          {"checked", fix.is_verified}};
}

Json make_evidence_json(const Evidence& evidence) {
  return {{"where", to_string(evidence.location)}, {"text", evidence.text}};
}

Json make_finding_json(const Finding& finding) {
  return {
      {"rule", to_string(finding.rule_id)},
      {"severity", to_string(finding.severity)},
      {"basis", to_string(finding.basis)},
      {"machines", finding.machines},
      {"roots", finding.roots},
      {"summary", format_summary(finding)},
      {"evidence", make_json_array(finding.evidence, make_evidence_json)},
      {"symptoms", finding.symptoms},
      {"notes", make_json_array(finding.remarks, [](const Remark& remark) { return remark.text; })},
      {"fixes", make_json_array(finding.fixes, make_fix_json)},
      {"for_administrator", make_nullable_string(finding.administrator_message)}};
}

Json make_machine_json(const MachineResult& result) {
  const auto make_gpu_json = [](const Gpu& gpu) {
    return Json{{"name", gpu.name}, {"compute_capability", gpu.arch.format_dotted()}};
  };
  Json json{{"name", result.machine.name},
            {"verdict", to_string(result.verdict)},
            {"gpus", make_json_array(result.machine.gpus, make_gpu_json)},
            {"driver", make_nullable_string(result.machine.driver.get_text())},
            {"lowest_driver", make_driver_json(result.minimum_driver)},
            {"why_unknown", make_nullable_string(result.unknown_reason)}};
  if (const auto& node = result.machine.node) {
    json["setting"] = node->execution_context.get_tags();
    json["live"] = make_json_array(node->live_test_results, [](const LiveTestResult& test_result) {
      return Json{{"kind", to_string(test_result.kind)},
                  {"gpu", test_result.gpu_uuid},
                  {"root", make_nullable_string(test_result.root)},
                  {"file", make_nullable_string(test_result.file)},
                  {"passed", test_result.has_passed()}};
    });
  }
  return json;
}

Json make_machines_json(const Report& report) {
  std::vector<Json> machines;
  for (const MachineResult& result : report.machines) {
    const Json json = make_machine_json(result);
    for (const std::string& name : result.machine.get_names()) {
      machines.emplace_back(json)["name"] = name;
    }
  }
  if (report.is_fleet) {
    std::ranges::stable_sort(machines,
                             [](const Json& a, const Json& b) { return a.front() < b.front(); });
  }
  return machines;
}

Json make_fleet_json(const FleetSummary& summary) {
  const auto make_difference_json = [](const NodeDifference& difference) {
    return Json{{"nodes", format_hostlist(difference.nodes)},
                {"fact", difference.property},
                {"value", difference.value},
                {"on_working_nodes", difference.working_node_values}};
  };
  return {{"failing", format_hostlist(summary.failing_nodes)},
          {"unknown", format_hostlist(summary.unknown_nodes)},
          {"differences", make_json_array(summary.differences, make_difference_json)},
          {"gpus", summary.gpu_count},
          {"gpus_opened", summary.opened_gpu_count}};
}

Json make_unchecked_json(const Unchecked& entry) {
  return {{"what", entry.subject}, {"why", entry.reason}, {"decides", entry.affects_verdict}};
}

Json make_support_json(const GenerationSupport& row) {
  return {{"compute_capability", row.generation.arch.format_dotted()},
          {"generation", row.generation.name},
          {"code", to_string(row.support_level)},
          {"lowest_driver", make_driver_json(row.minimum_driver)},
          {"rule", row.rule ? Json(to_string(*row.rule)) : Json()}};
}

Json make_candidate_json(const FileCandidate& selected, std::span<const FileCandidate> shadowed) {
  return {{"name", get_file_name(selected.path)},
          {"path", selected.path},
          {"version", make_nullable_string(selected.binary->version.get_text())},
          {"why", selected.directory.format_reason()},
          {"hides", make_json_array(
                        shadowed, [](const FileCandidate& candidate) { return candidate.path; })}};
}

Json make_root_json(const Root& root, bool verbose) {
  Json json{{"name", root.name},
            {"id", root.id},
            {"path", root.path},
            {"cuda", make_nullable_string(root.cuda.get_text())}};
  if (!verbose) return json;
  json["libraries"] = Json::array();
  root.for_each_object([&](const LoadedObject& object, const ObjectUsage& /*use*/) {
    json["libraries"].push_back(make_candidate_json(object.file, object.shadowed));
  });
  json["missing"] = make_json_array(root.missing_libraries,
                                    [](const MissingLibrary& missing) { return missing.name; });
  json["compilers"] = Json::array();
  for (const Tool& tool : root.tools) {
    if (!tool.candidates.empty()) {
      json["compilers"].push_back(
          make_candidate_json(tool.candidates.front(), std::span(tool.candidates).subspan(1)));
    }
  }
  return json;
}

Json make_code_json(const CodeRow& row) {
  const CodeImage& image = row.total.image;
  Json json{
      {"section", row.section},
      {"kind", image.get_kind_name()},
      {"target", image.get_target_name()},
      {"images", row.total.count},
      {"bytes", row.total.uncompressed_bytes},
      {"stored_bytes", row.total.stored_bytes},
      {"compression", make_json_array(row.codecs, [](Codec codec) { return to_string(codec); })}};
  if (image.isa != 0) json["isa"] = format_isa_version(image.isa);
  return json;
}

Json make_file_json(const InspectedFile& file) {
  const Binary& binary = file.binary;
  Json json{
      {"path", file.path},
      {"format", to_string(binary.format)},
      {"cpu", make_nullable_string(std::string(to_string(binary.cpu)))},
      {"version", make_nullable_string(binary.version.get_text())},
      {"cuda_runtime",
       make_nullable_string(binary.contents ? binary.contents->runtime_version.get_text() : "")},
      {"modules", file.module_count},
      {"code", make_json_array(file.code_rows, make_code_json)},
      {"served", make_json_array(file.gpu_support, make_support_json)},
      {"error", make_nullable_string(binary.error)}};
  if (!file.kernels) return json;
  json["kernels"] = make_json_array(*file.kernels, [](const KernelRow& kernel) {
    Json bytes = Json::object();
    for (const auto& [image, size] : kernel.sizes) bytes[image.get_target_name()] = size;
    return Json{{"name", demangle_name(kernel.symbol)},
                {"symbol", kernel.symbol},
                {"bytes", bytes},
                {"lacking_on", kernel.unsupported_gpus}};
  });
  return json;
}

Json make_rule_json(const RuleDoc& rule) {
  return {{"id", to_string(rule.id)},  {"group", rule.group},
          {"meaning", rule.summary},   {"story", rule.description},
          {"symptoms", rule.symptoms}, {"fix", rule.fix},
          {"limits", rule.limits},     {"absorbs", format_rule_ids(rule.subsumed_rules)},
          {"sources", rule.sources}};
}

}  // namespace

std::string to_json(const Report& report, bool verbose) {
  Json roots = Json::array();
  Strings mapped;
  for (const Software& software : report.get_software()) {
    for (const std::string& path : software.target->mapped_libraries) append_unique(mapped, path);
    for (const Root& root : software.roots) roots.push_back(make_root_json(root, verbose));
  }
  return serialize_json(
      {{"schema", k_report_schema_version},
       {"verdict", to_string(report.verdict)},
       {"machines", make_machines_json(report)},
       {"fleet", report.is_fleet ? make_fleet_json(summarise_fleet(report)) : Json()},
       {"findings", make_json_array(report.findings, make_finding_json)},
       {"unchecked", make_json_array(report.unchecked, make_unchecked_json)},
       {"ignored", report.ignored_rules},
       {"config", make_nullable_string(report.config_file)},
       {"roots", roots},
       {"mapped", mapped},
       {"unused_targets", make_json_array(report.unused_targets,
                                          [](const auto& item) {
                                            return Json{{"package", item.first},
                                                        {"target", item.second.target},
                                                        {"bytes", item.second.bytes}};
                                          })},
       {"served", make_json_array(report.gpu_support, make_support_json)}});
}

std::string format_explanation_json(const Report& report) {
  return serialize_json(
      {{"schema", k_report_schema_version},
       {"verdict", to_string(report.verdict)},
       {"machines", make_json_array(report.machines, make_machine_json)},
       {"findings", make_json_array(report.findings, make_finding_json)},
       {"unchecked", make_json_array(report.unchecked, make_unchecked_json)},
       {"other_failure",
        report.other_failure ? make_evidence_json(report.other_failure->to_evidence()) : Json()}});
}

std::string to_json(const Suggestion& suggestion) {
  const auto make_package_json = [](const Suggestion::SuggestedPackage& item) {
    return Json{{"name", item.name},
                {"version", item.version},
                {"variant", make_nullable_string(item.variant)},
                {"cuda", make_nullable_string(item.cuda.get_text())}};
  };
  return serialize_json({{"schema", k_report_schema_version},
                         {"verdict", to_string(suggestion.verdict)},
                         {"commands", format_commands(suggestion.actions)},
                         {"image", make_nullable_string(suggestion.image)},
                         {"packages", make_json_array(suggestion.packages, make_package_json)},
                         {"python", make_nullable_string(suggestion.python.get_text())},
                         {"lowest_driver", make_driver_json(suggestion.minimum_driver)},
                         {"notes", suggestion.remarks},
                         {"unchecked", make_json_array(suggestion.unchecked, make_unchecked_json)},
                         {"catalogue", suggestion.catalogue_date}});
}

std::string to_json(const Comparison& comparison) {
  const auto make_change_json = [](const PropertyChange& change) {
    return Json{{"what", change.name},
                {"before", make_nullable_string(change.before)},
                {"after", make_nullable_string(change.after)},
                {"matters", change.is_relevant}};
  };
  return serialize_json(
      {{"schema", k_report_schema_version},
       {"before", to_string(comparison.before)},
       {"verdict", to_string(comparison.after)},
       {"new_findings", make_json_array(comparison.new_findings, make_finding_json)},
       {"gone_findings", make_json_array(comparison.resolved_findings, make_finding_json)},
       {"changes", make_json_array(comparison.changes, make_change_json)}});
}

std::string to_json(const Inspection& inspection) {
  return serialize_json(
      {{"schema", k_report_schema_version},
       {"files", make_json_array(inspection.files, make_file_json)},
       {"unchecked", make_json_array(inspection.unchecked, make_unchecked_json)}});
}

std::string to_json(const std::vector<RuleDoc>& rules) {
  return serialize_json(
      {{"schema", k_report_schema_version}, {"rules", make_json_array(rules, make_rule_json)}});
}

}  // namespace cuvet
