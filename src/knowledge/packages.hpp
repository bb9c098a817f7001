#pragma once

#include "facts/package_index.hpp"
#include "support/text.hpp"

// How packages outside the catalogue depend on those in it: data/packages.toml, and the
// `dependents` of data/recommendations.toml.
namespace cuvet {

// The catalogued packages that `package` always requires.
Strings get_gpu_dependencies(const std::string& package);

// How a package can constrain the versions of GPU packages, according to data/packages.toml.
enum class DependencyClass : uint8_t {
  unknown,
  independent,   // requires no GPU package
  unbounded,     // requires a framework, without an upper bound
  constraining,  // pins or caps a GPU package, even in its latest release
};
DependencyClass classify_dependencies(const std::string& package, Ecosystem ecosystem);

}  // namespace cuvet
