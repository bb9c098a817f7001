#pragma once

#include <optional>

#include "knowledge/builds.hpp"

// data/images.toml, which explains the fields.
namespace cuvet {

// The components that an image or a system package provides.
struct SystemComponents {
  Version cuda;
  Version cudnn;
  Version python;
  std::string os;
  ComponentSet provided_components;
  Strings packages;
  bool has_compat_driver = false;
  bool has_conda = false;
  // The image vendor's build of a framework; null if there is none.
  const Build* vendor_build = nullptr;
};

struct Distribution {
  Version python3;
  Version cuda;
};

// "nvidia/cuda:12.1.0-base" for docker://docker.io/nvidia/cuda:12.1.0-base@sha256:...
std::string normalize_image_name(std::string_view reference);
// `name` is an argument of apt, yum or `module load`. Returns nullopt if no row matches.
std::optional<SystemComponents> find_system_package(const std::string& name);
Distribution get_distribution(const std::string& os);

}  // namespace cuvet
