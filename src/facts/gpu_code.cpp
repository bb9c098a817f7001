#include "facts/gpu_code.hpp"

#include <array>

namespace cuvet {

std::string format_isa_version(int isa) {
  return std::to_string(isa / 10) + "." + std::to_string(isa % 10);
}

std::string CodeImage::get_kind_name() const {
  switch (kind) {
    case ImageKind::none:
      break;
    case ImageKind::ptx:
      return "ptx";
    case ImageKind::cubin:
      return "cubin";
    case ImageKind::lto:
      return "lto";
  }
  return "kind-" + std::to_string(static_cast<int>(kind));
}

std::string CodeImage::get_target_name() const {
  if (kind == ImageKind::ptx) return arch.get_compute_name();
  return kind == ImageKind::lto ? "lto_" + arch.get_label() : arch.get_sm_name();
}

std::string_view to_string(Codec codec) {
  return std::array{"none", "lz4", "zstd"}.at(static_cast<size_t>(codec));
}

}  // namespace cuvet
