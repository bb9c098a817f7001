#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "facts/machine.hpp"

// The facts that rules depend on. Installed files give all of them, and a log only some. A rule is
// skipped if one of its inputs is absent, and its weakest input limits the `basis` of its findings.
namespace cuvet {

enum class Input : uint8_t {
  gpu,               // the model of the GPU
  compile_target,    // the architecture that a compiler is asked for; normally the GPU's
  driver_version,    // the driver to compare requirements with
  framework,         // which framework is used, and whether it is a CPU-only build
  cuda_release,      // the CUDA release of the GPU code and libraries
  framework_cuda,    // the same, as a property of the framework's own build
  compiler,          // the versions of the CUDA compiler and the host compiler
  binaries,          // the complete set of loaded files, with their symbols and GPU code
  variables,         // the environment variables
  visible_devices,   // the GPUs that CUDA_VISIBLE_DEVICES selects from
  driver_libraries,  // the files that the search for libcuda finds
  kernel_driver,     // whether a kernel driver is loaded, and which
  node_description,  // the node's driver files and GPU modes, as nvidia-smi would show them
  node_inspection,   // device files, the kernel log and the results of calling the driver
  count,
};

// From strongest to weakest.
enum class Confidence : uint8_t { observed, documented, guessed, absent };

class InputSet {
 public:
  constexpr InputSet(std::initializer_list<Input> inputs) {
    for (const Input input : inputs) bits_ |= get_bit(input);
  }
  [[nodiscard]] constexpr bool contains(Input input) const { return (bits_ & get_bit(input)) != 0; }
  [[nodiscard]] constexpr uint32_t get_bits() const { return bits_; }

 private:
  static constexpr uint32_t get_bit(Input input) { return 1U << static_cast<uint32_t>(input); }

  uint32_t bits_ = 0;
};

// How well each input is known. By default all are observed.
class RuleInputs {
 public:
  void set_confidence(InputSet inputs, Confidence confidence);
  // Returns the weakest confidence among `inputs`; `observed` if it is empty.
  [[nodiscard]] Confidence get_confidence(InputSet inputs) const;

  // Replaces the machine's GPUs for the rules that take `Input::compile_target`.
  std::optional<Gpu> compile_target;
  // For a machine with no known GPU: lets the root rules that do not take `Input::gpu` run.
  std::optional<Gpu> placeholder_gpu;

 private:
  std::array<Confidence, static_cast<size_t>(Input::count)> confidences_{};
};

}  // namespace cuvet
