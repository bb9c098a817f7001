#pragma once

#include "facts/binary.hpp"

namespace cuvet {

// The Linux system that a recipe is evaluated for.
struct Platform {
  Cpu cpu = k_host_cpu;
  Version python;  // empty if unknown
};

// "amd64" or "arm64": the name that container tools use for `cpu`.
std::string get_container_architecture(Cpu cpu);

}  // namespace cuvet
