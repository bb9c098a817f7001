#pragma once

#include "resolve/resolve_context.hpp"
#include "resolve/root.hpp"

// Loads objects into a root's process, and records their `ObjectUsage`.
namespace cuvet {

// Marks the object at `index` and its dependencies as used for `feature`, which is empty if
// required.
void mark_used(Root& root, size_t index, const std::string& feature);
// Loads a file that the user or the framework table names. Returns false if `path` is not found.
bool load_entry_point(Root& root, const std::string& path, const std::string& feature,
                      const ExtraSearchPaths& extra_paths = {});
// Opens the first of `names` that is found; if none is, records the last as missing.
void open_library(Root& root, const Strings& names, std::optional<size_t> caller,
                  const std::string& feature, const ExtraSearchPaths& extra_paths = {});
// Call after loading the entry points. Opens the sublibraries of libraries such as cuDNN, and
// searches for missing libraries outside the search path.
void finish_loading(Root& root, const ResolveContext& context,
                    const ExtraSearchPaths& extra_paths = {});

}  // namespace cuvet
