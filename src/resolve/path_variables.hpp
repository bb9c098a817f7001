#pragma once

#include "resolve/resolve_context.hpp"

namespace cuvet {

// An environment variable that must name one file or directory.
struct PathVariable {
  std::string name;
  std::string value;
  std::string suggested_path;  // an element of `value` that is a usable path, or empty
};

// The path variables whose value does not exist.
std::vector<PathVariable> find_dangling_paths(const ResolveContext& context);

// The path variables whose value is a colon-separated list, which is always invalid. Reads no
// files.
std::vector<PathVariable> find_list_valued_paths(const EnvironmentVariables& variables);

}  // namespace cuvet
