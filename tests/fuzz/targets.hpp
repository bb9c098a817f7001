#pragma once

#include <span>
#include <string_view>

// One target per family of parsers. seeds.py generates their seed inputs.
namespace cuvet::fuzz {

struct FuzzInput {
  std::string_view bytes;
  // Whether to also evaluate and render the parsed input, which is much slower than parsing.
  bool should_evaluate = true;
};

struct FuzzTarget {
  std::string_view name;
  void (*fuzz_function)(const FuzzInput&);
  // The fuzzer evaluates one input in this many, to leave most of the time for parsing.
  size_t evaluation_period;

  // Catches ReadError and UsageError, the expected results of bad input. Any other exception is a
  // bug.
  void run(const FuzzInput& input) const;
};

std::span<const FuzzTarget> get_fuzz_targets();

}  // namespace cuvet::fuzz
