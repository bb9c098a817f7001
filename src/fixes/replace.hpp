#pragma once

#include <span>

#include "facts/machine.hpp"
#include "knowledge/cuda.hpp"
#include "resolve/software.hpp"

// Fixes that replace the software build or the driver.
namespace cuvet {

// Rebuilds `root` with cubins for `gpus`.
Fix make_rebuild_fix(const Software& software, const Root& root, std::span<const Gpu> gpus);

// Returns nullopt if no driver at or above `minimum_driver` supports `gpu`.
std::optional<Fix> make_install_driver_fix(const MinimumDriver& minimum_driver, const Gpu& gpu);

}  // namespace cuvet
