#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "facts/driver.hpp"
#include "facts/gpu_code.hpp"
#include "facts/version.hpp"
#include "support/path.hpp"
#include "support/text.hpp"

namespace cuvet {

enum class BinaryFormat : uint8_t {
  other,
  program,
  library,
  object,
  archive,
  fatbin,
  cubin,
  ptx,
  script
};
enum class Cpu : uint8_t { other, x86_64, aarch64, ppc64le };

#ifdef __x86_64__
constexpr Cpu k_host_cpu = Cpu::x86_64;
#elifdef __aarch64__
constexpr Cpu k_host_cpu = Cpu::aarch64;
#else
constexpr Cpu k_host_cpu = Cpu::other;
#endif

std::string_view to_string(BinaryFormat format);
std::string_view to_string(Cpu cpu);

// 12.4.5 for libcublas.so.12.4.5
inline Version parse_soname_version(std::string_view name) {
  const size_t suffix_offset = name.find(".so.");
  return Version(suffix_offset == std::string_view::npos ? "" : name.substr(suffix_offset + 4));
}

// 535.104.05 for libcuda.so.535.104.05; empty for libcuda.so.1.1
inline Version parse_driver_version(std::string_view path) {
  constexpr int k_lowest_branch = 100;
  const Version version = parse_soname_version(get_file_name(path));
  return version.major() >= k_lowest_branch ? version : Version();
}

// The GNU hash of a symbol name, as the dynamic loader computes it.
inline uint32_t compute_symbol_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<uint8_t>(c);
  return hash;
}

struct ImportedSymbol {
  std::string name;
  uint32_t hash = 0;
};

// The dynamic linking information of a binary.
struct Linkage {
  std::string soname;
  Strings needed;
  Strings dll_imports;  // Windows files only: imported NVIDIA libraries, as Linux sonames
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  bool skips_default_directories = false;
  std::map<std::string, Strings> versions_needed;  // keyed by the library that must define them
  Strings versions_defined;
  std::vector<ImportedSymbol> imports;  // excludes weak symbols, which need no definition
  // Symbol hashes from the file's hash table; the names themselves can total tens of megabytes.
  std::vector<uint32_t> export_hashes;
};

// The part of a file that is scanned for GPU code.
enum class BinaryScanScope : uint8_t {
  fatbin_section,  // sufficient for most NVIDIA libraries, whose data sections are huge
  whole_file,
};

// The facts that require a scan of the file, not only of its headers.
struct BinaryContents {
  GpuCode code;
  BinaryScanScope scan_scope = BinaryScanScope::whole_file;
  Version runtime_version;  // of the CUDA runtime that the file implements or links statically
};

// The summary of one file.
struct Binary {
  std::string path;     // with symlinks resolved
  std::string file_id;  // the same for all hard links to the file
  uint64_t size = 0;
  bool is_executable = false;
  BinaryFormat format = BinaryFormat::other;
  Cpu cpu = Cpu::other;
  Linkage linkage;
  bool has_fatbin_section = false;
  bool is_driver_stub = false;
  std::optional<ForwardCompatNote> forward_note;
  Version version;                         // of the library or compiler; empty if unknown
  std::optional<BinaryContents> contents;  // read only for files that can affect the verdict
  std::string error;  // why the file or its contents could not be read; empty on success
  bool is_permission_denied = false;  // the cause of `error`

  [[nodiscard]] std::string get_name() const {
    return linkage.soname.empty() ? get_file_name(path) : linkage.soname;
  }
};

}  // namespace cuvet
