#pragma once

#include <vector>

// Keeps cuvet's file descriptors from changing what a wrapped command observes.
namespace cuvet {

// Opens /dev/null, close-on-exec, on each closed standard descriptor, so that cuvet cannot reuse
// its number. Returns whether standard error was open.
bool reserve_standard_descriptors();

// Whether standard output and standard error are the same file, pipe or socket.
bool are_output_streams_merged();

// Closes every descriptor except standard error and `retained_descriptors`, so that a pipe or an
// flock() is released when the command closes it. A file on which this process holds a POSIX lock
// stays open: the command would have inherited that lock through exec, and closing the file would
// release it.
void close_inherited_descriptors(std::vector<int> retained_descriptors);

}  // namespace cuvet
