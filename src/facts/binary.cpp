#include "facts/binary.hpp"

#include <array>

namespace cuvet {

std::string_view to_string(BinaryFormat format) {
  constexpr std::array k_names{"other",          "program", "shared library", "object file",
                               "static library", "fatbin",  "cubin",          "PTX",
                               "script"};
  return k_names.at(static_cast<size_t>(format));
}

std::string_view to_string(Cpu cpu) {
  constexpr std::array k_names{"", "x86_64", "aarch64", "ppc64le"};
  return k_names.at(static_cast<size_t>(cpu));
}

}  // namespace cuvet
