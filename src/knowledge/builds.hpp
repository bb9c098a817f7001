#pragma once

#include <map>

#include "facts/gpu_code.hpp"
#include "facts/package_index.hpp"
#include "facts/requirement.hpp"
#include "knowledge/components.hpp"

// The rows of data/releases-*.toml; docs/extending.md explains the fields.
namespace cuvet {

struct Framework;

// One row of a release table.
struct Release {
  std::string variant;
  PackageIndexes indexes;  // key `from`
  Strings python_versions;
  Version cuda;
  Version cudnn;
  std::string targets;
  ComponentSet provided_components;  // key `holds`
  ComponentSet required_components;  // key `opens`
  bool is_cpu_only = false;
  Strings requirements;
  std::map<std::string, Strings> extras;
  Version base_version;  // from key `like`

  [[nodiscard]] Ecosystem get_ecosystem() const {
    return indexes.front().kind == PackageIndex::Kind::conda ? Ecosystem::conda : Ecosystem::pip;
  }
};

// One version of one release row. Its `Catalogue` owns it and everything that it points to.
struct Build {
  std::string package;
  std::string canonical_package;  // differs from `package` if that is a framework's alias
  std::string version_text;
  Version version;
  const Release* release = nullptr;
  const Framework* framework = nullptr;  // null for NVIDIA library and compiler packages
  const std::vector<Build>* package_builds = nullptr;  // the published builds of `package`

  // "torch 2.5.1+cu124"
  [[nodiscard]] std::string get_label() const;
  // "PyTorch" or "NVIDIA's TensorFlow". Requires `framework`.
  [[nodiscard]] std::string get_framework_label() const;

  [[nodiscard]] Ecosystem get_ecosystem() const { return release->get_ecosystem(); }
  [[nodiscard]] bool is_conda() const { return get_ecosystem() == Ecosystem::conda; }
  [[nodiscard]] bool is_on_index(const PackageIndex& index) const;
  [[nodiscard]] bool is_on_pypi() const { return is_on_index(PackageIndex::make_pypi()); }
  [[nodiscard]] bool is_on_conda_forge() const {
    return is_on_index(PackageIndex::make_conda_forge());
  }
  [[nodiscard]] bool is_withdrawn() const { return is_on_index({PackageIndex::Kind::withdrawn}); }
  // Whether another publisher than the framework's has built it.
  [[nodiscard]] bool is_third_party() const;
  // The page of its variant if an index has one, and otherwise its first index.
  [[nodiscard]] PackageIndex get_specific_index() const;

  [[nodiscard]] bool supports_python(const Version& python) const;
  [[nodiscard]] bool satisfies_requirement(const Requirement& requirement) const;
  [[nodiscard]] std::vector<Requirement> get_requirements(const Strings& extras) const;
};

Build make_build(const std::string& package, std::string_view version, const Release& release,
                 const std::vector<Build>& package_builds);

// Parses a list such as "50 80+PTX ptx90"; empty if any item is invalid.
std::vector<CodeImage> parse_target_images(std::string_view targets);

}  // namespace cuvet
