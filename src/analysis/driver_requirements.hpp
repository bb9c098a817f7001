#pragma once

#include "analysis/root_code.hpp"
#include "facts/machine.hpp"
#include "knowledge/cuda.hpp"

namespace cuvet {

// A minimum driver version, and the reason for it.
struct DriverRequirement {
  enum class Kind : uint8_t {
    gpu,      // the driver must support the GPU
    runtime,  // the CUDA major that built the cubins
    ptx,      // the ISA version of the PTX that it compiles
    codec,    // the compression format of the images
  };
  Kind kind = Kind::gpu;
  MinimumDriver minimum;
  std::string subject;  // "CUDA 12.6", "PTX 8.5"
  std::string path;     // of the file that has the requirement; empty for `Kind::gpu`
  std::string feature;
  const Tool* tool = nullptr;  // the compiler whose output has this requirement, if any
};

std::vector<DriverRequirement> compute_driver_requirements(const Gpu& gpu);
std::vector<DriverRequirement> compute_driver_requirements(const CodeUnit& unit,
                                                           const CodeCompatibility& compatibility);
// Returns the requirements of `root`, its code and compilers, and `gpu`, the highest first.
std::vector<DriverRequirement> compute_driver_requirements(
    const Root& root, const std::vector<EvaluatedCodeUnit>& code_units,
    const std::vector<const Tool*>& tools, const Gpu& gpu);

// Returns the requirement of the code that `compiler` generates for `gpu` at run time, if any.
std::optional<DriverRequirement> find_tool_requirement(const Tool& tool, const Binary& compiler,
                                                       Arch gpu);

// The highest minimum among `requirements`, ignoring those of optional features.
MinimumDriver compute_minimum_driver(const std::vector<DriverRequirement>& requirements);

}  // namespace cuvet
