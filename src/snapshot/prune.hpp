#pragma once

#include "snapshot/snapshot.hpp"

namespace cuvet {

// Removes data that cannot affect a verdict: unrelated variables and file names, and symbols that
// every candidate of a library exports. This removes most of the size and all private data.
void prune_saved_software(SavedSoftware& software);

}  // namespace cuvet
