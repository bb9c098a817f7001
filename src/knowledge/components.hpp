#pragma once

#include <optional>

#include "support/text.hpp"

namespace cuvet {

// A part of NVIDIA's software that a package or an image provides or requires.
enum class Component : uint8_t {
  cuda,  // the toolkit's libraries
  cudnn,
  nvrtc,
  nvcc,
  ptxas,
  libdevice,
  nvvm,
  nvjitlink,
};

// `name` is in lower case. Returns nullopt if it is unknown.
std::optional<Component> find_component(std::string_view name);

// The value of a `holds` or `opens` key.
struct ComponentSet {
  std::vector<Component> known;
  Strings unknown_names;  // from a user's catalogue; each matches only the same name

  // `names` is space-separated.
  static ComponentSet parse(std::string_view names);

  [[nodiscard]] bool contains(Component component) const {
    return std::ranges::contains(known, component);
  }
  [[nodiscard]] bool empty() const { return known.empty() && unknown_names.empty(); }
};

}  // namespace cuvet
