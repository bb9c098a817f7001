#pragma once

#include "diagnostics/finding.hpp"

namespace cuvet {

bool is_same_fault(const Finding& a, const Finding& b);

// Merges one machine's findings that share a rule and deduplication key, merges consequences into
// their root cause, and sorts by descending severity.
std::vector<Finding> deduplicate_findings(std::vector<Finding> findings);

// Adds the `findings` of `machine_names` to `merged_findings`, combining equivalent findings.
void merge_machine_findings(std::vector<Finding>& merged_findings, std::vector<Finding> findings,
                            const Strings& machine_names);

void sort_by_severity(std::vector<Finding>& findings);

}  // namespace cuvet
