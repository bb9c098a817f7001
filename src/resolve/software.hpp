#pragma once

#include <memory>

#include "facts/inventory.hpp"
#include "knowledge/catalogue.hpp"
#include "resolve/driver_search.hpp"
#include "resolve/path_variables.hpp"
#include "resolve/root.hpp"

namespace cuvet {

struct InstallPlan;

struct ResolveOptions {
  Strings packages;                   // normalised; empty selects all
  bool is_default_target = false;     // no target was given, so nvcc on PATH is evaluated too
  bool reads_shadowed_files = false;  // allows evaluating other variables without rereading files
  ActionList pending_actions;         // applied after activation, as if the user had pasted them
};

// A resolved target: everything that does not depend on the GPU. It shares ownership of everything
// that it points to.
struct Software {
  CatalogueView catalogue;  // for the CPU that recipes and replacement builds are resolved for
  std::shared_ptr<const Target> target;
  std::shared_ptr<const FileIndex> files;  // owns the binaries that `roots` point to
  std::shared_ptr<const EnvironmentVariables> variables;
  std::vector<Root> roots;
  std::vector<PathVariable> dangling_paths;
  std::vector<DriverSearch> driver_searches;  // the shell's, then each root's
  std::vector<Unchecked> unchecked;

  // For a recipe: the packages that it would install, and the location of each synthetic file path.
  std::shared_ptr<const InstallPlan> install_plan;
  std::map<std::string, Location> synthetic_paths;

  // The location of the file at `path`, relative to the target or working directory if inside
  // either.
  [[nodiscard]] Location locate_file(const std::string& path) const;
  [[nodiscard]] std::string format_path(const std::string& path) const {
    return to_string(locate_file(path));
  }
};

// `host_files` and `host_variables` apply unless `target` is a package or an image, which has its
// own.
Software resolve_software(const std::shared_ptr<FileIndex>& host_files,
                          const std::shared_ptr<const Target>& target,
                          const EnvironmentVariables& host_variables,
                          const CatalogueView& catalogue, const ResolveOptions& options);

}  // namespace cuvet
