#pragma once

#include "resolve/resolve_context.hpp"
#include "resolve/root.hpp"

namespace cuvet {

// The installation of a framework that Python would import, and the versions it was built for.
struct Installation {
  const Framework* framework = nullptr;
  std::string site_directory;
  std::vector<const Package*> packages;  // that provide the module; several overwrite each other
  std::vector<const Package*> plugins;
  bool from_conda = false;
  Version version;
  Version cuda;
  Version cudnn;
  bool declares_no_cuda = false;
};

// Returns nullopt if the module of `framework` is not on Python's search path.
std::optional<Installation> find_installation(const ResolveContext& context,
                                              const Framework& framework);

}  // namespace cuvet
