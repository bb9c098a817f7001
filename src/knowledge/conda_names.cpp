#include "knowledge/conda_names.hpp"

#include "knowledge/row_conversion.hpp"

namespace cuvet {

PackageIndex parse_conda_channel(std::string_view name_or_url) {
  for (const data::CondaChannelRow& row : data::k_conda.channels) {
    if (name_or_url.contains(row.name)) return PackageIndex::make_conda(std::string(row.name));
  }
  return PackageIndex::make_conda_defaults();
}

Strings list_required_channels(const PackageIndex& channel) {
  Strings names{channel.name};
  for (const data::CondaChannelRow& row : data::k_conda.channels) {
    if (row.name == channel.name) names.append_range(copy_strings(row.requires_));
  }
  return names;
}

CondaPackage rewrite_conda_package(const std::string& name, const VersionRange& range,
                                   std::string_view build_string) {
  CondaPackage package{name};
  for (const data::CondaRewriteRow& row : data::k_conda.rewrites) {
    if (row.package != package.name || !build_string.starts_with(row.build_prefix) ||
        range.get_lower_bound() < Version(row.min_version)) {
      continue;
    }
    if (!row.rename.empty()) package.name = row.rename;
    if (!row.channel.empty()) package.channel = PackageIndex::make_conda(std::string(row.channel));
  }
  return package;
}

std::optional<CondaPackage> find_cpu_switch_target(std::string_view name) {
  for (const data::CpuSwitchRow& row : data::k_conda.cpu_switches) {
    if (row.package == name) {
      return CondaPackage{std::string(row.selects),
                          PackageIndex::make_conda(std::string(row.channel))};
    }
  }
  return std::nullopt;
}

bool is_conda_companion(std::string_view name) {
  return contains(data::k_conda.companions, name);
}

bool is_library_metapackage(std::string_view name) {
  return contains(data::k_conda.library_metapackages, name);
}

bool has_variant_in_build_string(std::string_view name) {
  return contains(data::k_conda.variant_in_build_string, name);
}

}  // namespace cuvet
