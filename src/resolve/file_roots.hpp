#pragma once

#include "resolve/resolve_context.hpp"
#include "resolve/root.hpp"

namespace cuvet {

struct RootSet {
  std::vector<Root> list;
  std::vector<Unchecked> unchecked;
};

// The imported frameworks, which other code can link against.
using BaseFrameworks = std::vector<std::shared_ptr<const Root>>;

// Adds roots for the CUDA programs in `paths` or, if there are none, for every CUDA library, whose
// siblings satisfy its dependencies; failing those, for object files and standalone GPU code. A
// CUDA file that none of these loads, such as a plugin, becomes a root with `may_be_required`.
void add_file_roots(const ResolveContext& context, const Strings& paths,
                    const BaseFrameworks& bases, RootSet& roots);

// Adds roots for the target's `entry_points` and `other_files`.
void add_non_package_roots(const ResolveContext& context, RootSet& roots);

// Whether a package's standalone cubin, fatbin and PTX files are read. There can be thousands.
enum class GpuFilePolicy : uint8_t { evaluate, skip };

// Adds a root for each CUDA binary of `package`, which is not in the framework table.
void add_package_roots(const ResolveContext& context, const Package& package,
                       const BaseFrameworks& bases, GpuFilePolicy gpu_files, RootSet& roots);

}  // namespace cuvet
