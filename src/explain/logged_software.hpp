#pragma once

#include "resolve/software_spec.hpp"

namespace cuvet {

// The software that a log shows. An empty field is unknown.
struct LoggedSoftware {
  const Framework* framework = nullptr;
  Version version;
  bool is_cpu_only = false;
  Version cuda;                   // the release that it was built with
  std::vector<CodeImage> images;  // its GPU code, excluding NVIDIA's libraries
  Version cudnn;
  Version python;
  Component compiler = Component::ptxas;  // or nvcc or nvrtc
  Version compiler_version;
  int gcc_major = 0;
  EnvironmentVariables variables;
};

// Describes `software` as one root, whose NVIDIA libraries have their documented targets.
SoftwareSpec make_log_spec(const LoggedSoftware& software, const CatalogueView& catalogue);

}  // namespace cuvet
