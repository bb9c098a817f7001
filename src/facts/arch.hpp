#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cuvet {

// A compile target such as sm_90a or, with no suffix, a GPU's compute capability.
struct Arch {
  enum class Suffix : uint8_t {
    none,
    family,    // `f`: this GPU and later GPUs of the same family
    specific,  // `a`: exactly this GPU
  };

  int number = 0;  // 86 for 8.6, 120 for 12.0
  Suffix suffix = Suffix::none;

  // Parses "8.6", "86", "sm_86", "sm86", "compute_90a" and similar; nullopt if `text` is invalid.
  static std::optional<Arch> parse(std::string_view text);

  [[nodiscard]] int major() const { return number / 10; }
  [[nodiscard]] std::string get_label() const;  // 90a
  [[nodiscard]] std::string get_sm_name() const { return "sm_" + get_label(); }
  [[nodiscard]] std::string get_compute_name() const { return "compute_" + get_label(); }
  [[nodiscard]] std::string format_dotted() const;  // 9.0

  auto operator<=>(const Arch&) const = default;
};

}  // namespace cuvet
