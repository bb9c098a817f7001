#pragma once

#include "facts/log.hpp"

namespace cuvet {

// Reads a UTF-8 or UTF-16 log, optionally compressed or archived, from the file or pipe
// `descriptor`, which stays open. Throws ReadError, after adding the readable part to `facts`.
void read_log(int descriptor, const std::string& name, LogFacts& facts);

}  // namespace cuvet
