#include "engine/deduplicate.hpp"

#include <map>
#include <tuple>

#include "knowledge/rule_docs.hpp"
#include "support/unique.hpp"

namespace cuvet {
namespace {

using FaultKey = std::tuple<RuleId, std::string, std::string>;

// A fault of the machine is one fault, whichever features it affects.
std::string_view get_distinguishing_feature(const Finding& finding) {
  return finding.families.empty() ? std::string_view() : finding.feature;
}

FaultKey get_fault_key(const Finding& finding) {
  return {finding.rule_id, finding.deduplication_key,
          std::string(get_distinguishing_feature(finding))};
}

// Reports show no columns, so two words on one line count as the same location.
Location remove_columns(Location location) {
  location.range = {.begin = {.line = location.range.begin.line}};
  return location;
}

void remove_repeated_items(Finding& finding) {
  remove_duplicates(finding.evidence, [](const Evidence& evidence) {
    return Evidence{remove_columns(evidence.location), evidence.text};
  });
  remove_duplicates(finding.roots);
  remove_duplicates(finding.families);
}

void add_fixes(Finding& finding, const std::vector<Fix>& fixes) {
  for (const Fix& fix : fixes) {
    const auto is_same_fix = [&](const Fix& existing_fix) {
      return fix.actions.empty() ? existing_fix.summary == fix.summary
                                 : existing_fix.actions == fix.actions;
    };
    if (std::ranges::none_of(finding.fixes, is_same_fix)) finding.fixes.push_back(fix);
  }
}

bool covers_families(const Finding& cause, const Finding& effect) {
  return std::ranges::all_of(
      effect.families, [&](const FamilyId& family) { return contains(cause.families, family); });
}

bool explains_finding(const Finding& cause, const Finding& effect) {
  const bool is_related =
      covers_families(cause, effect) || get_rule_doc(cause.rule_id).subsumes_across_families;
  return is_related && cause.severity >= effect.severity && cause.severity != Severity::note &&
         contains(get_rule_doc(cause.rule_id).subsumed_rules, effect.rule_id);
}

// A note about a feature adds nothing to an error of the same rule in the same software.
bool is_redundant_note(const Finding& cause, const Finding& effect) {
  return cause.rule_id == effect.rule_id && cause.severity > Severity::note &&
         effect.severity == Severity::note &&
         (covers_families(cause, effect) || effect.deduplication_key == cause.deduplication_key);
}

std::vector<Finding> merge_same_faults(std::vector<Finding> findings) {
  std::vector<Finding> merged;
  std::map<FaultKey, size_t> indices;
  for (Finding& finding : findings) {
    const auto [entry, is_new] = indices.try_emplace(get_fault_key(finding), merged.size());
    if (is_new) {
      merged.push_back(std::move(finding));
      continue;
    }
    Finding& first = merged[entry->second];
    first.evidence.append_range(finding.evidence);
    first.roots.append_range(finding.roots);
    first.families.append_range(finding.families);
    if (first.fixes.empty() || get_rule_doc(finding.rule_id).merges_fixes) {
      add_fixes(first, finding.fixes);
    }
  }
  for (Finding& finding : merged) remove_duplicates(finding.families);
  return merged;
}

// Returns the index of the first finding in `deduplicated` that explains or repeats `effect`, or
// `deduplicated.size()`. `cause_indices` maps a rule id to the indices of its errors and warnings.
size_t find_cause(const Finding& effect, const std::vector<Finding>& deduplicated,
                  const std::map<RuleId, std::vector<size_t>>& cause_indices) {
  size_t first = deduplicated.size();
  for (const auto& [rule, indices] : cause_indices) {
    const bool may_be_redundant = rule == effect.rule_id && effect.severity == Severity::note;
    if (!may_be_redundant && !contains(get_rule_doc(rule).subsumed_rules, effect.rule_id)) continue;
    const auto index = std::ranges::find_if(indices, [&](size_t cause) {
      return explains_finding(deduplicated[cause], effect) ||
             is_redundant_note(deduplicated[cause], effect);
    });
    if (index != indices.end()) first = std::min(first, *index);
  }
  return first;
}

}  // namespace

bool is_same_fault(const Finding& a, const Finding& b) {
  return a.rule_id == b.rule_id && a.deduplication_key == b.deduplication_key &&
         get_distinguishing_feature(a) == get_distinguishing_feature(b);
}

void sort_by_severity(std::vector<Finding>& findings) {
  // Moving a finding is slow, so keys are sorted instead. `RuleId` lists root causes first.
  std::vector<std::tuple<int, RuleId, int, size_t>> keys;
  keys.reserve(findings.size());
  for (const Finding& finding : findings) {
    keys.emplace_back(-static_cast<int>(finding.severity), finding.rule_id, finding.rank,
                      keys.size());
  }
  std::ranges::sort(keys);
  std::vector<Finding> sorted;
  sorted.reserve(findings.size());
  for (const auto& key : keys) sorted.push_back(std::move(findings[std::get<size_t>(key)]));
  findings = std::move(sorted);
}

std::vector<Finding> deduplicate_findings(std::vector<Finding> findings) {
  sort_by_severity(findings);
  std::vector<Finding> deduplicated;
  std::map<RuleId, std::vector<size_t>> cause_indices;
  for (Finding& finding : merge_same_faults(std::move(findings))) {
    const size_t index = find_cause(finding, deduplicated, cause_indices);
    if (index == deduplicated.size()) {
      if (finding.severity != Severity::note) cause_indices[finding.rule_id].push_back(index);
      deduplicated.push_back(std::move(finding));
    } else if (finding.severity != Severity::note &&
               get_rule_doc(finding.rule_id).group ==
                   get_rule_doc(deduplicated[index].rule_id).group) {
      deduplicated[index].evidence.append_range(finding.evidence);
      deduplicated[index].roots.append_range(finding.roots);
    }
  }
  std::ranges::for_each(deduplicated, remove_repeated_items);
  return deduplicated;
}

void merge_machine_findings(std::vector<Finding>& merged_findings, std::vector<Finding> findings,
                            const Strings& machine_names) {
  // `findings` is deduplicated, so no two of its elements match each other.
  std::multimap<FaultKey, size_t> indices;
  for (size_t index = 0; index < merged_findings.size(); ++index) {
    indices.emplace(get_fault_key(merged_findings[index]), index);
  }
  for (Finding& finding : findings) {
    const auto [first, last] = indices.equal_range(get_fault_key(finding));
    const auto match = std::find_if(first, last, [&](const auto& entry) {
      const Finding& other = merged_findings[entry.second];
      return other.summary == finding.summary && other.feature == finding.feature &&
             other.severity == finding.severity &&
             (finding.severity == Severity::note ||
              std::ranges::equal(other.fixes, finding.fixes, {}, &Fix::actions, &Fix::actions));
    });
    if (match == last) {
      finding.machines = machine_names;
      merged_findings.push_back(std::move(finding));
      continue;
    }
    Finding* existing = &merged_findings[match->second];
    if (existing->machines.back() != machine_names.back()) {
      existing->machines.append_range(machine_names);
    }
    // Skip evidence for a location that is already listed: it differs only in the GPU that it
    // names.
    std::set<Location> locations;
    for (const Evidence& evidence : existing->evidence) {
      locations.insert(remove_columns(evidence.location));
    }
    for (const Evidence& evidence : finding.evidence) {
      if (!locations.insert(remove_columns(evidence.location)).second) continue;
      existing->evidence.insert(&evidence == finding.evidence.data()
                                    ? existing->evidence.begin() + 1
                                    : existing->evidence.end(),
                                evidence);
    }
    for (size_t i = 0; i < std::min(existing->fixes.size(), finding.fixes.size()); ++i) {
      existing->fixes[i].is_verified =
          existing->fixes[i].is_verified && finding.fixes[i].is_verified;
    }
  }
}

}  // namespace cuvet
