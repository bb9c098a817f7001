#pragma once

#include "resolve/software.hpp"

// Fixes that install packages into the target's environment.
namespace cuvet {

// Each action applies to the environment of `software`. The first two use pip, or uv in a venv that
// has no pip.
InstallPackages make_pip_install(const Software& software, Strings requirements,
                                 Strings options = {});
RemovePackages make_pip_uninstall(const Software& software, Strings packages);
InstallPackages make_conda_install(const Software& software, Strings requirements);
bool is_conda_environment(const Software& software);
// The index page with the builds of `framework` and its extensions for `cuda`, or nullopt.
std::optional<IndexOption> find_cuda_index(const Framework& framework, const Version& cuda);

// The CUDA release that `soname` belongs to, preferring that of `root`; empty if unknown.
Version infer_cuda_version(const Root& root, const std::string& soname);

// Installs the `missing` NVIDIA libraries at the versions that `root` requires; nullopt if no
// package is known.
std::optional<Fix> make_install_libraries_fix(const Software& software, const Root& root,
                                              const std::vector<const MissingLibrary*>& missing);
// Replaces the installed `soname` with the release that `root` requires; nullopt if no package is
// known.
std::optional<Fix> make_reinstall_library_fix(const Software& software, const Root& root,
                                              const std::string& soname);
// Installs `required_tool` (nvcc, ptxas, libdevice, NVVM or NVRTC) from a CUDA release between
// `min_version` and `max_version`.
Fix make_install_compiler_fix(const Software& software, const Root& root, const Tool& required_tool,
                              const Version& min_version, const Version& max_version);

}  // namespace cuvet
