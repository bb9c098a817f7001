#include "knowledge/cuda.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {
namespace {

std::vector<Arch> parse_arch_list(std::string_view list) {
  std::vector<Arch> targets;
  for (const std::string_view token : split_tokens(list)) {
    if (const auto target = Arch::parse(token)) targets.push_back(*target);
  }
  return targets;
}

std::vector<CudaRelease> make_cuda_releases(std::span<const data::CudaReleaseRow> rows) {
  CudaRelease release;
  Version major_minimum_driver;
  return convert_rows(rows, [&](const data::CudaReleaseRow& row) {
    if (Version(row.version).major() != release.version.major()) major_minimum_driver = {};
    if (!row.cubin_driver.empty()) major_minimum_driver = Version(row.cubin_driver);
    release.version = Version(row.version);
    release.ptx_driver = Version(row.driver);
    release.cubin_driver = major_minimum_driver ? major_minimum_driver : release.ptx_driver;
    release.isa = Version(row.isa).major() * 10 + Version(row.isa).minor();
    release.max_gcc = row.max_gcc;
    for (const Arch target : parse_arch_list(row.added_targets)) release.targets.push_back(target);
    for (const Arch target : parse_arch_list(row.removed_targets)) {
      std::erase(release.targets, target);
    }
    return release;
  });
}

GpuGeneration make_generation(const data::GenerationRow& row) {
  return {.arch = parse_row_arch(row.cc),
          .name = std::string(row.name),
          .examples = std::string(row.examples),
          .first_driver_branch = row.first_branch,
          .last_driver_branch = row.last_branch,
          .is_tegra = row.tegra,
          .is_listed = row.listed,
          .former_arch = parse_row_arch(row.former_cc)};
}

GlibcConflict make_glibc_conflict(const data::GlibcConflictRow& row) {
  return {Version(row.glibc), VersionRange(row.cuda), std::string(row.function)};
}

CudaTable make_cuda_table(const data::CudaDocument& document) {
  return {
      .releases = make_cuda_releases(document.releases),
      .generations = convert_rows(document.generations, make_generation),
      .glibc_conflicts = convert_rows(document.glibc_conflicts, make_glibc_conflict),
      .lts_branches = {document.lts_branches.branches.begin(),
                       document.lts_branches.branches.end()},
      .zstd_driver = Version(document.zstd.driver),
      .jit_bytes_per_second = document.jit.bytes_per_second,
  };
}

// Maps a former target number to the current one. Thor's renumbering also removed it from the 10.x
// family.
Arch normalize_arch_number(Arch arch) {
  if (const GpuGeneration* generation = find_generation(arch)) {
    arch.number = generation->arch.number;
  }
  return arch;
}

}  // namespace

const CudaTable& get_cuda_table() {
  static const CudaTable k_table = make_cuda_table(data::k_cuda);
  return k_table;
}

const GpuGeneration* find_generation(Arch gpu) {
  for (const GpuGeneration& generation : get_cuda_table().generations) {
    if (generation.arch.number == gpu.number) return &generation;
    if (generation.former_arch.number == gpu.number && gpu.number != 0) return &generation;
  }
  return nullptr;
}

bool is_tegra(Arch gpu) {
  const GpuGeneration* generation = find_generation(gpu);
  return generation != nullptr && generation->is_tegra;
}

int get_last_driver_branch(Arch gpu) {
  const GpuGeneration* generation = find_generation(gpu);
  return generation == nullptr ? 0 : generation->last_driver_branch;
}

const CudaRelease& get_cuda_release(const Version& cuda) {
  const auto& releases = get_cuda_table().releases;
  const auto next_release = std::ranges::upper_bound(releases, cuda, {}, &CudaRelease::version);
  return next_release == releases.begin() ? *next_release : *(next_release - 1);
}

bool is_newer_than_table(const Version& cuda) {
  return cuda.get_major_minor() > get_cuda_table().releases.back().version;
}

const CudaRelease* find_first_release_supporting(Arch target) {
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (contains(release.targets, target)) return &release;
  }
  return nullptr;
}

const CudaRelease* find_last_release_supporting(Arch target) {
  const CudaRelease* last = nullptr;
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (contains(release.targets, target)) last = &release;
  }
  return last;
}

std::string MinimumDriver::to_string() const {
  return is_beyond_table ? "later than " + driver.get_text() : driver.get_text();
}

MinimumDriver get_minimum_runtime_driver(const Version& cuda) {
  const CudaRelease& release = get_cuda_release(cuda);
  if (cuda.major() > release.version.major()) return {release.ptx_driver, true};
  return {release.cubin_driver};
}

MinimumDriver get_minimum_ptx_driver(int isa) {
  for (const CudaRelease& release : get_cuda_table().releases) {
    if (release.isa >= isa) return {release.ptx_driver};
  }
  return {get_cuda_table().releases.back().ptx_driver, true};
}

Version get_oldest_toolkit_version(const CodeImage& image) {
  // ABI 8 was introduced with the Blackwell targets; older targets adopted it in CUDA 13.
  if (image.abi >= 8 && image.arch.number < 100) return {13, 0};
  const CudaRelease* first =
      image.kind == ImageKind::cubin ? find_first_release_supporting(image.arch) : nullptr;
  return first == nullptr ? Version() : first->version;
}

bool can_run_on_gpu(const CodeImage& image, Arch gpu) {
  if (image.kind != ImageKind::cubin && image.kind != ImageKind::ptx) return false;
  const Arch target = normalize_arch_number(image.arch);
  gpu = normalize_arch_number(gpu);
  if (target.number == gpu.number) return true;
  if (target.suffix == Arch::Suffix::specific || target.number > gpu.number) return false;
  if (target.suffix == Arch::Suffix::none && image.kind == ImageKind::ptx) return true;
  return target.major() == gpu.major() && !is_tegra(target) && !is_tegra(gpu);
}

}  // namespace cuvet
