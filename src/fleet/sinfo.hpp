#pragma once

#include "support/text.hpp"

// Parses sinfo's node list. The fields and state names are those of Slurm 20.11 to 26.05.
namespace cuvet {

// The reason comes last, because it is an administrator's free text.
inline constexpr const char* k_sinfo_format = "%N|%P|%a|%T|%m|%G|%E";

struct SlurmNode {
  std::string name;
  Strings partitions;  // those that accept jobs, the default first
  Strings closed_partitions;
  std::string state;  // including flag suffixes, as in "idle*"
  std::string reason;
  int64_t memory_megabytes = 0;
  int64_t gpu_count = 0;

  [[nodiscard]] bool is_in_partition(const std::string& partition) const {
    return contains(partitions, partition) || contains(closed_partitions, partition);
  }
  [[nodiscard]] bool is_idle() const { return state.starts_with("idle"); }
  [[nodiscard]] bool is_powered_down() const;
  // Returns why the node cannot run a job, or an empty string if it may be able to.
  [[nodiscard]] std::string get_unavailable_reason() const;
};

// Parses output in `k_sinfo_format`. Returns each node once, sorted by name.
std::vector<SlurmNode> parse_sinfo(std::string_view text);

}  // namespace cuvet
