#pragma once

#include "engine/evaluate.hpp"
#include "support/child_process.hpp"

namespace cuvet {

// Implements --live: on each visible GPU, runs a kernel, loads modules from each root's libraries
// and multiplies matrices with its cuBLAS. Each root runs in a separate process, with the libcuda
// that it would load. `timeout` applies per process, and defaults to 60 s per GPU.
std::vector<LiveTestResult> run_live_tests(const Machine& machine,
                                           const std::vector<Software>& software,
                                           std::optional<Seconds> timeout);

}  // namespace cuvet
