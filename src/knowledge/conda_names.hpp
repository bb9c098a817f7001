#pragma once

#include "facts/package_index.hpp"
#include "facts/version.hpp"
#include "support/text.hpp"

// data/conda.toml, which explains the keys.
namespace cuvet {

// A conda package, as the catalogue names it.
struct CondaPackage {
  std::string name;
  std::optional<PackageIndex> channel;  // set if only one channel has the requested build
};

// Returns the channel `nvidia` for https://conda.anaconda.org/nvidia/label/cuda-11.8.0
PackageIndex parse_conda_channel(std::string_view name_or_url);
// The name of `channel`, then those of the channels that it requires.
Strings list_required_channels(const PackageIndex& channel);

// Applies the `rewrites` to a request for `name` with `range` and `build_string`.
CondaPackage rewrite_conda_package(const std::string& name, const VersionRange& range,
                                   std::string_view build_string);
// The package whose CPU build is selected by installing `name`, or nullopt.
std::optional<CondaPackage> find_cpu_switch_target(std::string_view name);

bool is_conda_companion(std::string_view name);
bool is_library_metapackage(std::string_view name);
bool has_variant_in_build_string(std::string_view name);

}  // namespace cuvet
