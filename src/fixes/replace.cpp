#include "fixes/replace.hpp"

#include "fixes/install.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_gpu_names(std::span<const Gpu> gpus) {
  Strings names;
  for (const Gpu& gpu : gpus) append_unique(names, gpu.name);
  return format_list(names);
}

}  // namespace

Fix make_rebuild_fix(const Software& software, const Root& root, std::span<const Gpu> gpus) {
  Strings gencode_flags;
  Strings arch_labels;
  Strings compute_capabilities;
  Version min_cuda;
  Version max_cuda;
  for (const Gpu& gpu : gpus) {
    append_unique(gencode_flags,
                  format_string("-gencode=arch={},code={}", gpu.arch.get_compute_name(),
                                gpu.arch.get_sm_name()));
    append_unique(arch_labels, gpu.arch.get_label());
    append_unique(compute_capabilities, gpu.arch.format_dotted());
    const CudaRelease* first_release = find_first_release_supporting(gpu.arch);
    const CudaRelease* last_release = find_last_release_supporting(gpu.arch);
    if (first_release != nullptr) min_cuda = std::max(min_cuda, first_release->version);
    if (last_release != nullptr && last_release != &get_cuda_table().releases.back() &&
        (!max_cuda || last_release->version < max_cuda)) {
      max_cuda = last_release->version;
    }
  }
  std::string summary = "rebuild it for the " + format_gpu_names(gpus);
  if (max_cuda && max_cuda < min_cuda) {
    summary += ", once for the older and once for the newer, since no toolkit supports them all";
  } else if (min_cuda) {
    summary += format_string(", with CUDA {}{}", min_cuda.get_text(),
                             max_cuda == min_cuda ? ""
                             : max_cuda           ? " to " + max_cuda.get_text()
                                                  : " or later");
  }

  if (root.recipe_origin && root.framework == nullptr) {
    return {.summary = format_string(
                "add {} to the targets at {}{}", format_list(compute_capabilities), root.path,
                min_cuda ? ", with CUDA " + min_cuda.get_text() + " or later" : "")};
  }
  const SetVariable cmake_targets{"CUDAARCHS", join(arch_labels, ";"), "for CMake"};
  if (root.package == nullptr || root.from_conda) {
    return {.summary = summary,
            .actions = {SetVariable{"NVCC_APPEND_FLAGS", join(gencode_flags, " ")}, cmake_targets},
            .skips_verification = true};
  }
  InstallPackages install = make_pip_install(
      software, {root.package->name + "==" + root.package->get_version().get_text()},
      {"--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary",
       root.package->name});
  if (root.base && !root.base->framework->arch_list_variable.empty()) {
    install.variables[root.base->framework->arch_list_variable] = join(compute_capabilities, ";");
  } else {
    install.variables[cmake_targets.name] = cmake_targets.value;
  }
  return {.summary = summary, .actions = {install}};
}

std::optional<Fix> make_install_driver_fix(const MinimumDriver& minimum_driver, const Gpu& gpu) {
  const int last_branch = get_last_driver_branch(gpu.arch);
  if (last_branch != 0 && minimum_driver.driver.major() > last_branch) return std::nullopt;
  if (minimum_driver.is_beyond_table) {
    return Fix{.summary = "install the newest driver", .needs_root = true};
  }
  int branch = minimum_driver.driver.major();
  // Choose the newest long-term support branch that supports `gpu`. Skip the latest such branch if
  // an earlier one is already selected.
  const std::vector<int>& lts_branches = get_cuda_table().lts_branches;
  for (const int candidate : lts_branches) {
    const bool is_latest = candidate == lts_branches.back() && contains(lts_branches, branch);
    if (candidate >= minimum_driver.driver.major() &&
        (last_branch == 0 || candidate <= last_branch) && !is_latest) {
      branch = candidate;
    }
  }
  const std::string range =
      last_branch == 0 ? " or later" : format_string(" or later, up to branch {}", last_branch);
  return Fix{
      .summary = format_string("install driver {}{}", minimum_driver.driver.get_text(), range),
      .caveats = {"on Ubuntu:"},
      .actions = {SetDriver{branch, gpu.arch.major() >= 10}},
      .needs_root = true};
}

}  // namespace cuvet
