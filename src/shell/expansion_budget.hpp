#pragma once

#include <cstddef>

#include "support/errors.hpp"
#include "support/format.hpp"

namespace cuvet {

// Aborts the whole recipe; any other ReadError skips only one file.
struct BudgetExceeded : ReadError {
  using ReadError::ReadError;
};

// Bounds the work on one recipe. Includes, loops, functions, variables, stages and YAML aliases can
// each expand a small file to a much larger input.
class ExpansionBudget {
 public:
  // A statement is a command, a requirement or a list item. Throws BudgetExceeded.
  void charge_statements(size_t count) {
    statement_count_ += count;
    if (statement_count_ > k_max_statement_count) {
      throw BudgetExceeded(format_string("recipe expands to more than {} commands and requirements",
                                         k_max_statement_count));
    }
  }

  // Throws BudgetExceeded.
  void charge_bytes(size_t size) {
    byte_count_ += size;
    if (byte_count_ > k_max_mebibytes << 20) {
      throw BudgetExceeded(format_string("recipe expands to more than {} MiB", k_max_mebibytes));
    }
  }

 private:
  static constexpr size_t k_max_statement_count = 100'000;
  static constexpr size_t k_max_mebibytes = 48;

  size_t statement_count_ = 0;
  size_t byte_count_ = 0;
};

}  // namespace cuvet
