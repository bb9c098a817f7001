#include "engine/waivers.hpp"

#include <fnmatch.h>

namespace cuvet {

bool Waiver::matches_finding(const Finding& finding, const Machine& machine) const {
  const auto is_waived_gpu = [&](const Gpu& gpu) {
    return gpus.empty() || contains(gpus, gpu.arch);
  };
  const auto matches_path = [&](const std::string& path) {
    return !path.empty() && fnmatch(("*/" + file_pattern).c_str(), ("/" + path).c_str(), 0) == 0;
  };
  // For a file in a package, the pattern may name either.
  const auto matches_file = [&](const Evidence& evidence) {
    return matches_path(evidence.location.name) || matches_path(evidence.location.archive);
  };
  return (!rule || rule == finding.rule_id) && std::ranges::all_of(machine.gpus, is_waived_gpu) &&
         std::ranges::any_of(finding.evidence, matches_file);
}

}  // namespace cuvet
