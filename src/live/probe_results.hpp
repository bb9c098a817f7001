#pragma once

#include "facts/node.hpp"
#include "live/probe.hpp"

// Merges the probe's output into a Node read from /proc, /sys and /dev.
namespace cuvet {

// `target_pids` are the processes being checked, which do not count as other users of a GPU.
void apply_nvml_output(const ProbeOutput& output, const std::vector<int>& target_pids, Node& node);
void apply_cuda_output(const ProbeOutput& output, Node& node);

// Returns the GPU in `node` that a `device` message identifies, or null if there is none.
const NodeGpu* find_device_gpu(const ProbeMessage& device_message, const Node& node);

}  // namespace cuvet
