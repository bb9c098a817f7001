#pragma once

#include "analysis/visibility.hpp"
#include "resolve/driver_search.hpp"

// Determines which libcuda a program loads, and whether it is compatible with the kernel driver.
namespace cuvet {

// The files called `name` that `search` finds on `machine`: the loaded one, then those it shadows.
std::vector<const DriverFile*> find_driver_candidates(const Machine& machine,
                                                      const DriverSearch& search,
                                                      std::string_view name);
// The libcuda that the program loads, under the name that it requests; null if there is none.
const DriverFile* find_libcuda(const Machine& machine, const DriverSearch& search);

enum class DriverCompatibility : uint8_t {
  same_version,        // also when a version is unknown
  forward_compatible,  // a newer library that supports this kernel driver
  mismatch,            // error 803
  unsupported_gpu,     // error 804: forward compatibility is unavailable on this GPU
  unknown,             // a newer library with no forward-compatibility ELF note
};

DriverCompatibility compute_driver_compatibility(const DriverFile& libcuda, const Node& node,
                                                 const GpuVisibility& visibility);

// Describes `file` as evidence: "580.65.06, by LD_LIBRARY_PATH".
Evidence make_driver_evidence(const DriverFile& file);

}  // namespace cuvet
