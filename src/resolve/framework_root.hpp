#pragma once

#include "resolve/installation.hpp"

namespace cuvet {

// Simulates a framework's import and first GPU operation as data/frameworks.toml describes them,
// after the import of `base`, which may be null. Returns nullopt if the file layout does not match.
std::optional<Root> make_framework_root(const ResolveContext& context,
                                        const Installation& installation,
                                        const std::shared_ptr<const Root>& base);

// A root whose process is a Python interpreter that has imported `base`, which may be null.
Root make_python_root(const ResolveContext& context, Root::Kind kind,
                      const std::shared_ptr<const Root>& base, Cpu cpu);

}  // namespace cuvet
