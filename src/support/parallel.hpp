#pragma once

#include <cstddef>
#include <functional>

namespace cuvet {

// Calls `task` for each index in [0, `count`) on the free cores. Calls may nest. If tasks throw,
// the exception with the lowest index is rethrown after all have finished.
void parallel_for(size_t count, const std::function<void(size_t)>& task);

// Like `parallel_for`, with a few more threads than cores, for tasks that mostly block on small
// reads (cold page cache, network mounts).
void parallel_for_io(size_t count, const std::function<void(size_t)>& task);

}  // namespace cuvet
