#pragma once

#include <memory>

#include "knowledge/builds.hpp"
#include "knowledge/images.hpp"

// The catalogue of published builds and container images, and data/catalogue.toml.
namespace cuvet {

struct UserRows;

// The built-in releases and images, and the user's. It is immutable, so threads can share it.
// `CatalogueView` reads it.
class Catalogue;

std::shared_ptr<const Catalogue> make_builtin_catalogue();
std::shared_ptr<const Catalogue> make_catalogue(const std::vector<UserRows>& user_files);

// A catalogue for one CPU. It shares ownership of the catalogue, which owns each returned object.
class CatalogueView {
 public:
  // `Cpu::other` selects the host's CPU.
  explicit CatalogueView(std::shared_ptr<const Catalogue> catalogue, Cpu cpu = Cpu::other)
      : catalogue_(std::move(catalogue)), cpu_(cpu == Cpu::other ? k_host_cpu : cpu) {}

  [[nodiscard]] Cpu get_cpu() const { return cpu_; }

  // The builds of `package`, in the installer's order of preference.
  [[nodiscard]] const std::vector<Build>& get_builds(const std::string& package,
                                                     Ecosystem ecosystem) const;
  // Whether `package` has built-in rows for any CPU, or a user's rows for this one.
  [[nodiscard]] bool contains(const std::string& package, Ecosystem ecosystem) const;
  // Whether `package` is a GPU package or depends on one.
  [[nodiscard]] bool is_cuda_related(const std::string& package) const;

  // Returns null if no row matches `reference`.
  [[nodiscard]] const SystemComponents* find_image(std::string_view reference) const;
  // The image tags that a fix may recommend.
  [[nodiscard]] Strings list_recommended_images() const;

 private:
  std::shared_ptr<const Catalogue> catalogue_;
  Cpu cpu_;
};

struct FrameworkFamily {
  std::string module;
  Strings pip_packages;
  Strings conda_packages;
  Strings extras;
  Strings listed_names;
  Version breaking_version;
};

struct CatalogueMetadata {
  std::string date;
  std::vector<Version> python_versions;
  std::vector<FrameworkFamily> families;
  Strings uncatalogued;
};

const CatalogueMetadata& get_catalogue_metadata();
// Returns null if no family has this `module`.
const FrameworkFamily* find_family(const std::string& module);

}  // namespace cuvet
