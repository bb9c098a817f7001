#include "facts/platform.hpp"

namespace cuvet {

std::string get_container_architecture(Cpu cpu) {
  return cpu == Cpu::aarch64 ? "arm64" : "amd64";
}

}  // namespace cuvet
