// The libFuzzer entry point. The FUZZ_TARGET variable selects the target.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "fuzz/targets.hpp"

namespace cuvet::fuzz {
namespace {

const FuzzTarget& get_selected_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  const auto match =
      std::ranges::find(get_fuzz_targets(), name == nullptr ? "" : name, &FuzzTarget::name);
  if (match != get_fuzz_targets().end()) return *match;
  (void)std::fputs("FUZZ_TARGET must name a target of tests/fuzz/targets.cpp\n", stderr);
  std::_Exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const FuzzTarget& target = get_selected_target();
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  target.run({bytes, std::hash<std::string_view>()(bytes) % target.evaluation_period == 0});
  return 0;
}

}  // namespace cuvet::fuzz
