#pragma once

#include <string>
#include <vector>

#include "knowledge/libraries.hpp"

namespace cuvet {

bool has_single_target(const ModuleGroup& group);

// GPU code evaluated as a whole: one binary, or all sublibraries of one NVIDIA library.
struct CodeUnit {
  CodeUnit(std::vector<const Binary*> unit_binaries, std::string feature_name);

  std::vector<const Binary*> binaries;
  const Library* nvidia_library;
  std::string feature;  // the optional feature that uses this code; empty if it is required
  Version version;
  Version runtime_version;
  // Excludes placeholders, and relocatable code in binaries that are already linked.
  std::vector<ModuleGroup> modules;

  [[nodiscard]] std::string get_name() const;  // "cuBLAS 10.0", "libtorch_cuda.so"
  // The binary with the most GPU code.
  [[nodiscard]] const Binary& get_main_binary() const;
  // "machine code for sm_70, 80, 90; PTX for compute_90"
  [[nodiscard]] std::string format_targets() const;
};

}  // namespace cuvet
