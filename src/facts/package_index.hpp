#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

// A namespace of package names. uv and Poetry install pip's packages.
enum class Ecosystem : uint8_t { pip, conda };

// A source of packages.
struct PackageIndex {
  enum class Kind : uint8_t {
    pypi,          // or a mirror of it
    vendor,        // another pip index with catalogue builds
    conda,         // `name` is the channel
    uncatalogued,  // has unknown builds of the framework module `name`, or of anything if empty
    image,         // the build exists only in a container image
    withdrawn,     // marks a build that its publisher no longer offers
  };

  Kind kind = Kind::pypi;
  std::string name;
  std::optional<std::string> variant;  // selects one page of a vendor index, such as "cu124"

  // Parses the notation of the catalogue: pypi, pytorch:cu124, conda:conda-forge, other:torch.
  static PackageIndex parse(std::string_view text);
  static PackageIndex make_pypi() { return {}; }
  static PackageIndex make_conda(std::string channel) { return {Kind::conda, std::move(channel)}; }
  static PackageIndex make_conda_forge() { return make_conda("conda-forge"); }
  static PackageIndex make_conda_defaults() { return make_conda("defaults"); }
  static PackageIndex make_uncatalogued(std::string module = "") {
    return {Kind::uncatalogued, std::move(module)};
  }

  [[nodiscard]] bool is_pypi() const { return kind == Kind::pypi; }
  bool operator==(const PackageIndex&) const = default;
};

using PackageIndexes = std::vector<PackageIndex>;

}  // namespace cuvet
