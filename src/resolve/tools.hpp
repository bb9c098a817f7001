#pragma once

#include "resolve/path_template.hpp"
#include "resolve/root.hpp"

namespace cuvet {

// Searches for the compilers of `root.framework`, and appends the results to `root.tools`.
void add_framework_tools(Root& root, const ResolveContext& context, const PathTemplates& templates);

// A root for an nvcc or ptxas that the user is assumed to run; nullopt if `compiler` is neither.
std::optional<Root> make_compiler_root(const ResolveContext& context,
                                       const FileCandidate& compiler);

// The first executable called `name` on PATH, or nullopt.
std::optional<FileCandidate> find_program(const ResolveContext& context, const std::string& name);

}  // namespace cuvet
