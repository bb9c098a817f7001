#include "knowledge/images.hpp"

#include "knowledge/image_pattern.hpp"

namespace cuvet {

std::string normalize_image_name(std::string_view reference) {
  reference = reference.substr(0, reference.find('@'));
  for (const std::string_view prefix : {"docker://", "index.", "docker.io/", "library/"}) {
    if (reference.starts_with(prefix)) reference.remove_prefix(prefix.size());
  }
  return to_lowercase(reference) + (reference.contains(':') ? "" : ":latest");
}

std::optional<SystemComponents> find_system_package(const std::string& name) {
  static const std::vector<ImagePattern> k_patterns(data::k_catalogue.system_packages.begin(),
                                                    data::k_catalogue.system_packages.end());
  for (const ImagePattern& pattern : k_patterns) {
    if (auto components = pattern.match_name(to_lowercase(name))) return components;
  }
  return std::nullopt;
}

Distribution get_distribution(const std::string& os) {
  for (const data::DistributionRow& row : data::k_images.distributions) {
    if (row.os == os || row.alias == os) {
      return {Version(row.python3), Version(row.cuda)};
    }
  }
  return {};
}

}  // namespace cuvet
