#include "live/probe_results.hpp"

#include <array>

#include "knowledge/cuda.hpp"

namespace cuvet {
namespace {

// The kernel formats an address as 0000:3b:00.0; the driver may use 00000000:3B:00.0.
std::string normalize_pci_address(std::string_view address) {
  constexpr size_t k_address_length = 12;
  return to_lowercase(address.substr(address.size() - std::min(address.size(), k_address_length)));
}

template <typename Gpus>
auto find_matching_gpu(Gpus& gpus, const std::string& uuid, const std::string& address) {
  const auto match = std::ranges::find_if(gpus, [&](const NodeGpu& gpu) {
    return (!uuid.empty() && gpu.uuid == uuid) || (!address.empty() && gpu.pci_address == address);
  });
  // A Jetson's GPU is detected from the board model, and has no address or UUID.
  return match == gpus.end() && gpus.size() == 1 && gpus[0].pci_address.empty() &&
                 gpus[0].uuid.empty()
             ? gpus.begin()
             : match;
}

NodeGpu& merge_gpu(Node& node, NodeGpu reported) {
  auto gpu = find_matching_gpu(node.gpus, reported.uuid, reported.pci_address);
  if (gpu == node.gpus.end()) gpu = node.gpus.insert(gpu, {.pci_address = reported.pci_address});
  gpu->is_listed_by_driver = true;
  if (gpu->uuid.empty()) gpu->uuid = reported.uuid;
  if (reported.arch.number != 0) gpu->arch = reported.arch;
  // Under MIG, CUDA reports the name of the instance, so prefer NVML's.
  if (!reported.name.empty() && !gpu->state) gpu->name = reported.name;
  if (reported.state) gpu->state = std::move(reported.state);
  return *gpu;
}

void update_gpu_state(const ProbeMessage& message, GpuState& state) {
  using Sharing = GpuState::ComputeMode;
  const int value = message.get_number();
  if (message.has_type("brand")) state.brand = value;
  if (message.has_type("mode") && value != 0) {
    state.compute_mode = value == 2 ? Sharing::prohibited : Sharing::exclusive;
  }
  if (message.has_type("mig")) state.is_mig_enabled = true;
  if (message.has_type("instance")) state.mig_instances.push_back(message.get_text());
  if (message.has_type("uncorrected")) {
    state.uncorrected_error_count = parse_integer(message.get_text());
  }
  if (message.has_type("remapping")) state.has_remapping_failure = value != 0;
  // nvmlDeviceGpuRecoveryAction_t: GPU_RESET, NODE_REBOOT, DRAIN_AND_RESET, BUS_RESET,
  // SYSTEM_REBOOT
  if (message.has_type("recovery")) state.needs_reset = contains(std::array{1, 2, 4, 6, 7}, value);
  if (message.has_type("fabric")) {
    state.is_fabric_pending = value == 1 || value == 2;  // not started, in progress
  }
}

}  // namespace

void apply_nvml_output(const ProbeOutput& output, const std::vector<int>& target_pids, Node& node) {
  node.probe_results.nvml = output.call;
  std::vector<NodeGpu> gpus;
  for (const ProbeMessage& message : output.messages) {
    // On WSL this is the Windows driver version; only its branch applies to Linux.
    if (message.has_type("driver") && !node.driver.version && !node.execution_context.is_jetson) {
      node.driver.version =
          Version(message.get_text()).get_leading_fields(node.execution_context.is_wsl ? 1 : 3);
    }
    if (message.has_type("gpu")) gpus.push_back({.state = GpuState{.error = message.get_number()}});
    if (gpus.empty()) continue;
    NodeGpu& gpu = gpus.back();
    if (message.has_type("address")) gpu.pci_address = normalize_pci_address(message.get_text());
    if (message.has_type("name")) gpu.name = message.get_text();
    if (message.has_type("uuid")) gpu.uuid = message.get_text();
    if (message.has_type("arch")) gpu.arch = {message.get_number()};
    if (message.has_type("process") && !contains(target_pids, message.get_number())) {
      ++gpu.state->other_process_count;
    }
    update_gpu_state(message, *gpu.state);
  }
  // A GPU that NVML cannot access has no UUID or address, so it is matched last.
  std::ranges::stable_partition(gpus, [](const NodeGpu& gpu) { return gpu.state->error == 0; });
  for (NodeGpu& gpu : gpus) {
    const auto unmatched = std::ranges::find_if(node.gpus, [](const NodeGpu& other) {
      return other.is_listed_by_driver && !other.state &&
             (!other.device || other.device->access == DeviceAccess::accessible);
    });
    if (!gpu.uuid.empty() || !gpu.pci_address.empty()) {
      merge_gpu(node, std::move(gpu));
    } else if (unmatched != node.gpus.end()) {
      unmatched->state = gpu.state;
    }
  }
}

void apply_cuda_output(const ProbeOutput& output, Node& node) {
  node.probe_results.cuda = output.call;
  for (const ProbeMessage& message : output.messages) {
    if (message.has_type("level") && output.call.has_succeeded() && !node.driver.version &&
        !node.execution_context.is_jetson) {
      node.driver.version =
          get_cuda_release({message.get_number() / 1000, message.get_number() % 1000 / 10})
              .ptx_driver.get_leading_fields(1);
    }
    if (!message.has_type("device")) continue;
    NodeGpu& gpu = merge_gpu(node, {.pci_address = normalize_pci_address(message.get_text(2)),
                                    .name = message.get_text(4),
                                    .arch = {message.get_number(3)},
                                    .uuid = message.get_text(1)});
    if (gpu.uuid.empty()) gpu.uuid = gpu.pci_address;  // before CUDA 9.2
    node.probe_results.visible_uuids.push_back(gpu.uuid);
  }
  std::ranges::stable_sort(node.gpus, {}, &NodeGpu::pci_address);
}

const NodeGpu* find_device_gpu(const ProbeMessage& device_message, const Node& node) {
  const auto gpu = find_matching_gpu(node.gpus, device_message.get_text(1),
                                     normalize_pci_address(device_message.get_text(2)));
  return gpu == node.gpus.end() ? nullptr : &*gpu;
}

}  // namespace cuvet
