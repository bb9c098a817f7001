#include "compare/compare.hpp"

#include "compare/properties.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::vector<Property> list_report_properties(const Report& report) {
  std::vector<Property> properties;
  const auto append_properties = [&](const std::vector<Property>& additional) {
    properties.append_range(additional);
  };
  for (const MachineResult& result : report.machines) {
    if (result.machine.node) append_properties(list_properties(*result.machine.node));
    if (result.machine.variables_override) {
      append_properties(list_properties(*result.machine.variables_override));
    }
  }
  for (const Software& software : report.get_software()) {
    append_properties(list_properties(software));
    append_properties(list_package_properties(software, true));
    for (const TargetSize& size : compute_target_sizes(software)) {
      properties.push_back({"size of " + size.target, format_byte_size(size.bytes)});
    }
  }
  return properties;
}

// Returns the findings of `report` that `other_report` lacks. Findings match by rule and severity,
// because summaries contain version numbers.
std::vector<Finding> subtract_findings(const Report& report, const Report& other_report) {
  std::vector<Finding> findings;
  for (const Finding& finding : report.findings) {
    const auto is_same = [&](const Finding& other_finding) {
      return other_finding.rule_id == finding.rule_id && other_finding.severity == finding.severity;
    };
    if (std::ranges::none_of(other_report.findings, is_same)) findings.push_back(finding);
  }
  return findings;
}

bool changes_property(const Fix& fix, const Property& property) {
  if (!can_verify(fix)) return false;
  if (property.kind == Property::Kind::driver) return fix.actions.find<SetDriver>() != nullptr;
  return property.kind == Property::Kind::variable &&
         std::ranges::any_of(fix.actions, [&](const Action& action) {
           const std::string* variable = find_changed_variable(action);
           return variable != nullptr && *variable == property.name;
         });
}

bool depends_on_property(const Finding& finding, const Property& property) {
  const auto cites_property = [&](const Evidence& evidence) {
    return contains(property.locations, evidence.location);
  };
  const auto is_root_of_property = [&](const std::string& root) {
    return contains(property.root_names, root);
  };
  return finding.severity != Severity::note &&
         (std::ranges::any_of(finding.evidence, cites_property) ||
          std::ranges::any_of(finding.roots, is_root_of_property) ||
          std::ranges::any_of(finding.fixes,
                              [&](const Fix& fix) { return changes_property(fix, property); }));
}

// Returns the changes in supported GPU generations and in the minimum driver version.
std::vector<PropertyChange> compare_gpu_support(const Report& before, const Report& after) {
  std::vector<PropertyChange> changes;
  PropertyChange driver_change{.name = "minimum driver"};
  for (const GenerationSupport& old_row : before.gpu_support) {
    const auto new_row =
        std::ranges::find(after.gpu_support, old_row.generation.arch,
                          [](const GenerationSupport& row) { return row.generation.arch; });
    if (new_row == after.gpu_support.end()) continue;
    if (new_row->support_level != old_row.support_level) {
      changes.push_back({format_string("{} ({})", old_row.generation.arch.get_sm_name(),
                                       old_row.generation.examples),
                         std::string(to_string(old_row.support_level)),
                         std::string(to_string(new_row->support_level)),
                         new_row->support_level > old_row.support_level});
    }
    if (driver_change.before.empty() && old_row.support_level != SupportLevel::unsupported &&
        new_row->support_level != SupportLevel::unsupported &&
        old_row.minimum_driver != new_row->minimum_driver) {
      driver_change = {driver_change.name, old_row.minimum_driver.to_string(),
                       new_row->minimum_driver.to_string(),
                       new_row->minimum_driver > old_row.minimum_driver};
    }
  }
  if (!driver_change.before.empty()) changes.push_back(driver_change);
  return changes;
}

}  // namespace

Comparison compare_reports(const Report& before, const Report& after) {
  Comparison comparison{before.verdict, after.verdict, subtract_findings(after, before),
                        subtract_findings(before, after)};
  std::vector<PropertyChange>& changes = comparison.changes;
  std::map<std::string, size_t> change_indices;
  for (const auto& [report, side] :
       {std::pair(&before, &PropertyChange::before), std::pair(&after, &PropertyChange::after)}) {
    for (const Property& property : list_report_properties(*report)) {
      const auto [entry, is_new] = change_indices.try_emplace(property.name, changes.size());
      if (is_new) changes.push_back({.name = property.name});
      PropertyChange& change = changes[entry->second];
      const auto is_dependent = [&](const Finding& finding) {
        return depends_on_property(finding, property);
      };
      change.*side = property.value;
      change.is_search_path =
          property.kind == Property::Kind::variable && property.name.ends_with("PATH");
      change.is_relevant = change.is_relevant ||
                           std::ranges::any_of(comparison.new_findings, is_dependent) ||
                           std::ranges::any_of(comparison.resolved_findings, is_dependent);
    }
  }
  std::erase_if(changes,
                [](const PropertyChange& change) { return change.before == change.after; });

  const Target& target = *before.get_software().front().target;
  if (!target.environment || target.artifact) {
    const std::vector<PropertyChange> support_changes = compare_gpu_support(before, after);
    changes.insert(changes.begin(), support_changes.begin(), support_changes.end());
  }
  std::ranges::stable_partition(changes, &PropertyChange::is_relevant);
  return comparison;
}

}  // namespace cuvet
