#include "facts/node.hpp"

#include <array>

#include "support/format.hpp"

namespace cuvet {
namespace {

std::string get_container_name(ContainerRuntime container) {
  return std::array{"host", "Docker", "Podman", "Kubernetes", "Apptainer", "container"}.at(
      static_cast<size_t>(container));
}

}  // namespace

std::string_view to_string(LiveTestResult::Kind kind) {
  return std::array{"start", "kernel", "module", "matmul"}.at(static_cast<size_t>(kind));
}

Strings ExecutionContext::get_tags() const {
  Strings tags{to_lowercase(get_container_name(container))};
  if (is_in_container()) append_unique(tags, "container");
  if (container == ContainerRuntime::other) tags.emplace_back("other");
  if (has_slurm) tags.emplace_back("slurm");
  if (is_wsl) tags.emplace_back("wsl");
  if (is_jetson) tags.emplace_back("jetson");
  return tags;
}

std::string ExecutionContext::format_description() const {
  Strings parts;
  if (is_in_container()) {
    parts.push_back(container == ContainerRuntime::other ? "a container"
                                                         : get_container_name(container));
  }
  if (!job_id.empty()) parts.emplace_back("a Slurm job");
  if (is_wsl) parts.emplace_back("WSL2");
  return join(parts, ", in ");
}

std::string DeviceFile::format_access() const {
  switch (access) {
    case DeviceAccess::absent:
      return "is absent";
    case DeviceAccess::cgroup_denied:
      return "exists, but a device cgroup denies access";
    case DeviceAccess::permission_denied:
      return format_string("is not accessible to this user: mode {:04o}, group {}", mode, group);
    default:
      return major == 0 ? "is not a device" : "is accessible to this user";
  }
}

}  // namespace cuvet
