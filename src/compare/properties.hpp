#pragma once

#include "check/report_builder.hpp"

// Formats facts as name-value pairs, for display and comparison.
namespace cuvet {

struct Property {
  enum class Kind : uint8_t { other, hostname, gpu, driver, variable };

  std::string name;
  std::string value;
  Kind kind = Kind::other;
  // A finding depends on the property if it has evidence at one of `locations`, or is about one of
  // the roots in `root_names`.
  std::vector<Location> locations;
  Strings root_names;
};

std::vector<Property> list_properties(const Node& node);
std::vector<Property> list_properties(const EnvironmentVariables& variables);
// Lists the environment variables of `software`, and the libraries and compilers that its roots
// use.
std::vector<Property> list_properties(const Software& software);
// Lists installed packages; only CUDA-related ones unless `include_all` is set.
std::vector<Property> list_package_properties(const Software& software, bool include_all);

}  // namespace cuvet
