#include "knowledge/components.hpp"

#include <array>

namespace cuvet {

std::optional<Component> find_component(std::string_view name) {
  using enum Component;
  static constexpr auto k_components =
      std::to_array<std::pair<std::string_view, Component>>({{"cuda", cuda},
                                                             {"cudnn", cudnn},
                                                             {"nvrtc", nvrtc},
                                                             {"nvcc", nvcc},
                                                             {"ptxas", ptxas},
                                                             {"libdevice", libdevice},
                                                             {"nvvm", nvvm},
                                                             {"nvjitlink", nvjitlink}});
  for (const auto& [component_name, component] : k_components) {
    if (component_name == name) return component;
  }
  return std::nullopt;
}

ComponentSet ComponentSet::parse(std::string_view names) {
  ComponentSet components;
  for (const std::string_view name : split_tokens(names)) {
    if (const auto component = find_component(name)) {
      components.known.push_back(*component);
    } else {
      components.unknown_names.emplace_back(name);
    }
  }
  return components;
}

}  // namespace cuvet
