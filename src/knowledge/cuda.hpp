#pragma once

#include <optional>
#include <string>
#include <vector>

#include "facts/arch.hpp"
#include "facts/gpu_code.hpp"
#include "facts/version.hpp"

// data/cuda.toml, and the rules by which the driver selects a code image.
namespace cuvet {

struct CudaRelease {
  Version version;
  Version ptx_driver;    // the oldest driver that compiles this release's PTX
  Version cubin_driver;  // the oldest driver that runs this release's cubins
  int isa = 0;
  int max_gcc = 0;
  std::vector<Arch> targets;
};

struct GpuGeneration {
  Arch arch;
  std::string name;
  std::string examples;
  int first_driver_branch = 0;
  int last_driver_branch = 0;
  bool is_tegra = false;
  bool is_listed = false;
  Arch former_arch;
};

struct GlibcConflict {
  Version glibc;
  VersionRange cuda;
  std::string function;
};

struct CudaTable {
  std::vector<CudaRelease> releases;  // oldest first
  std::vector<GpuGeneration> generations;
  std::vector<GlibcConflict> glibc_conflicts;
  std::vector<int> lts_branches;
  Version zstd_driver;
  int jit_bytes_per_second = 0;
};

const CudaTable& get_cuda_table();
// Returns null if `gpu` is not in the table.
const GpuGeneration* find_generation(Arch gpu);
bool is_tegra(Arch gpu);
// The last driver branch that supports `gpu`; 0 if current branches do.
int get_last_driver_branch(Arch gpu);
// The newest release that is not newer than `cuda`, or else the oldest release.
const CudaRelease& get_cuda_release(const Version& cuda);
bool is_newer_than_table(const Version& cuda);
// The first and last release that compiles for `target`; null if no known release does.
const CudaRelease* find_first_release_supporting(Arch target);
const CudaRelease* find_last_release_supporting(Arch target);

// A minimum driver version. With `is_beyond_table`, the requirement is newer than the table, and
// `driver` is the table's newest driver, which is insufficient.
struct MinimumDriver {
  Version driver;
  bool is_beyond_table = false;

  [[nodiscard]] std::string to_string() const;
  auto operator<=>(const MinimumDriver&) const = default;
};

MinimumDriver get_minimum_runtime_driver(const Version& cuda);
MinimumDriver get_minimum_ptx_driver(int isa);
// The oldest CUDA release that could have produced `image`; empty if unknown.
Version get_oldest_toolkit_version(const CodeImage& image);

// Whether the driver accepts the cubin or PTX `image` for `gpu`.
bool can_run_on_gpu(const CodeImage& image, Arch gpu);

}  // namespace cuvet
