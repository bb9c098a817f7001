#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "facts/arch.hpp"

namespace cuvet {

// The kind field of a fatbin entry. Other values occur and are preserved.
// NOLINTNEXTLINE(performance-enum-size)
enum class ImageKind : uint16_t { none = 0, ptx = 1, cubin = 2, lto = 8 };

enum class Codec : uint8_t { none, lz4, zstd };
std::string_view to_string(Codec codec);

// One compiled form of a module.
struct CodeImage {
  ImageKind kind = ImageKind::cubin;
  Arch arch;
  int isa = 0;  // PTX only: 85 for `.version 8.5`
  int abi = 0;  // cubins only: the ELF ABI version
  Codec codec = Codec::none;

  [[nodiscard]] std::string get_kind_name() const;
  [[nodiscard]] std::string get_target_name() const;

  auto operator<=>(const CodeImage&) const = default;
};

// "8.5" for 85
std::string format_isa_version(int isa);

struct ImageStatistics {
  CodeImage image;
  uint64_t count = 0;
  uint64_t uncompressed_bytes = 0;
  uint64_t stored_bytes = 0;

  void add(const ImageStatistics& other) {
    count += other.count;
    uncompressed_bytes += other.uncompressed_bytes;
    stored_bytes += other.stored_bytes;
  }
};

enum class ModuleStorage : uint8_t {
  registered,   // registered with the driver by the CUDA runtime: .nv_fatbin, or a standalone file
  embedded,     // data from which the host code selects an image
  relocatable,  // input for a later link
};

// A module is one fatbin, usually from one source file; the driver selects one of its images. A
// library has thousands of modules but few distinct image sets, so modules are grouped by image
// set.
struct ModuleGroup {
  std::string section;
  ModuleStorage storage = ModuleStorage::registered;
  bool is_placeholder = false;  // has no kernel, so it neither supports nor excludes a GPU
  uint64_t module_count = 0;
  std::vector<ImageStatistics> images;  // sorted
  // Registered modules only: the file range of the smallest one, which --live loads.
  uint64_t sample_offset = 0;
  uint64_t sample_size = 0;
};

using GpuCode = std::vector<ModuleGroup>;

}  // namespace cuvet
