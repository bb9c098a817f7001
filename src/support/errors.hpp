#pragma once

#include <stdexcept>

namespace cuvet {

// A file is unreadable or malformed. Only that file is skipped. The message is reported next to the
// path under `unchecked`, so it must not repeat the path.
struct ReadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The operating system refused access to a file or directory (EACCES).
struct PermissionError : ReadError {
  using ReadError::ReadError;
};

// The command line or configuration is invalid. Exit code 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace cuvet
