#pragma once

#include <optional>
#include <string_view>

#include "facts/machine.hpp"

// data/gpus.toml
namespace cuvet {

struct GpuMatch {
  std::optional<Gpu> gpu;
  Strings suggestions;        // candidate products, if `gpu` is empty
  bool is_ambiguous = false;  // the name matches products with different compute capabilities
};

// `query` is an informal product name, a compute capability, or a PCI id such as 10de:2204.
GpuMatch find_gpu(std::string_view query);
std::optional<Gpu> find_gpu_by_pci_id(int device_id);

enum class MarketSegment : uint8_t { unknown, desktop, data_centre };
MarketSegment get_market_segment(const Gpu& gpu);

}  // namespace cuvet
