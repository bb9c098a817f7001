#pragma once

#include "facts/machine.hpp"

namespace cuvet {

inline constexpr const char* k_visible_devices = "CUDA_VISIBLE_DEVICES";
inline constexpr const char* k_device_order = "CUDA_DEVICE_ORDER";

// Which of a node's GPUs are visible to a program.
struct GpuVisibility {
  enum class ListError : uint8_t {
    none,
    intentionally_hidden,  // the list is empty, or ends at a negative number
    malformed,             // the list ends at an item that is neither an index nor a UUID
    not_found,             // the list ends at a GPU or MIG instance that does not exist
    duplicate,             // a repeated item invalidates the whole list
    bad_separator          // a wrong separator hides all but the first
  };

  std::vector<const NodeGpu*>
      accessible_gpus;  // those that this process may open, in PCI address order
  std::vector<const NodeGpu*>
      visible_gpus;  // those that CUDA_VISIBLE_DEVICES selects, in its order
  ListError list_error = ListError::none;
  std::string invalid_item;  // the list item that caused `list_error`
  // CUDA numbers different GPU models fastest first, so without probe results `visible_gpus` is a
  // guess.
  bool is_order_guessed = false;
  // The probe's CUDA result; empty if it depends on variables that had other values during the
  // probe.
  DriverCall cuda_call;
};

// The result points into `node`.
GpuVisibility compute_visibility(const Node& node, const EnvironmentVariables& variables);

// Whether `file` can be opened, or could be once libcuda has created it.
bool is_device_usable(const DeviceFile& file, const Node& node);

}  // namespace cuvet
