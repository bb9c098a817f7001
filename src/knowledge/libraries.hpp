#pragma once

#include <optional>
#include <string>
#include <vector>

#include "facts/arch.hpp"
#include "facts/binary.hpp"
#include "facts/version.hpp"

// data/libraries.toml, which explains the fields.
namespace cuvet {

namespace data {
struct GpuRangeRow;
}

struct GpuRange {
  VersionRange versions;
  Arch oldest;
  Arch newest;  // 0: no documented upper bound
};

GpuRange make_gpu_range(const data::GpuRangeRow& row);
const GpuRange* find_gpu_range(const std::vector<GpuRange>& ranges, const Version& version);

struct Library {
  struct Sublibraries {
    int major = 0;
    Strings required;
    Strings optional;
  };

  std::string name;
  int rank = 0;
  Strings files;
  Strings packages;
  std::string wheel;
  std::string wheel_directory;
  std::string conda_package;
  Strings symbols;
  std::string feature;
  std::string symptom;
  std::optional<VersionRange> jit_versions;
  VersionRange jit_cuda;
  bool is_standalone = false;
  bool has_embedded_code = false;
  bool ignores_gpu_code = false;
  bool is_compiler = false;
  bool requires_same_cuda = false;
  bool is_third_party = false;
  std::vector<std::pair<VersionRange, std::string>> sonames;
  std::vector<GpuRange> gpus;
  std::vector<Sublibraries> sublibraries;

  // The text after ".so." in release `cuda`; empty if unknown.
  [[nodiscard]] std::string get_soname_suffix(const Version& cuda) const;
  // Returns null unless the library `soname` loads sublibraries at run time.
  [[nodiscard]] const Sublibraries* find_sublibraries(const std::string& soname) const;
};

// Each returns null if no row matches.
const Library* find_library(const std::string& file);
const Library* find_nvidia_library(const std::string& file);
const Library* find_library_by_symbol(const std::string& symbol);
const Library* find_library_by_package(const std::string& package);

bool is_driver_library(const std::string& file);
bool is_system_library(const std::string& file);
// The driver or the Python interpreter defines these symbols, so they are never reported as
// undefined.
bool is_driver_or_python_symbol(const std::string& symbol);

// Based on the headers of `binary`, and on its contents if they have been read.
bool uses_cuda(const Binary& binary);
// The part of `binary` that must be scanned to evaluate it.
BinaryScanScope get_required_scan_scope(const Binary& binary, bool is_required);

// The newest CUDA major release that one of `sonames` belongs to; empty if none identifies one.
Version find_required_cuda(const Strings& sonames);

}  // namespace cuvet
