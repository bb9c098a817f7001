#pragma once

#include "diagnostics/finding.hpp"
#include "resolve/software.hpp"

// `ok` is a claim that needs evidence. Readers record each input that they skip as `Unchecked`;
// these functions decide which of those the verdict depends on.
namespace cuvet {

// Returns every input skipped in `software`, with `affects_verdict` set on each entry that could
// change the verdict. The result has such an entry if nothing CUDA-related was evaluated.
std::vector<Unchecked> compute_coverage(const Software& software);

void remove_repeated_entries(std::vector<Unchecked>& unchecked);

// Whether a skipped input could select another version of an unpinned framework. The version that
// was evaluated is then only a guess, and its faults do not make the verdict `fails`.
bool has_uncertain_version(const Software& software);

// Returns `fails` for an error; else `unknown` if an entry of `unchecked` affects the verdict; else
// `degraded` for a warning; else `ok`.
Verdict compute_verdict(const std::vector<Finding>& findings,
                        const std::vector<Unchecked>& unchecked);

}  // namespace cuvet
