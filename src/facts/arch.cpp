#include "facts/arch.hpp"

#include "facts/version.hpp"
#include "support/text.hpp"

namespace cuvet {

std::optional<Arch> Arch::parse(std::string_view text) {
  for (const std::string_view prefix : {"sm", "compute", "cc"}) {
    if (text.starts_with(prefix)) text = trim(text.substr(prefix.size()), "_- ");
  }
  Arch arch;
  if (text.ends_with('a')) arch.suffix = Suffix::specific;
  if (text.ends_with('f')) arch.suffix = Suffix::family;
  if (arch.suffix != Suffix::none) text.remove_suffix(1);

  const Version parsed_version(text);
  if (!parsed_version || parsed_version.get_text() != text || parsed_version.size() > 2) {
    return std::nullopt;
  }
  if (parsed_version.major() >= 300 || parsed_version.minor() > 9) return std::nullopt;
  arch.number = parsed_version.size() == 2 ? parsed_version.major() * 10 + parsed_version.minor()
                                           : parsed_version.major();
  if (arch.number < 10 || arch.number >= 300) return std::nullopt;
  return arch;
}

std::string Arch::get_label() const {
  std::string text = std::to_string(number);
  if (suffix == Suffix::specific) text += 'a';
  if (suffix == Suffix::family) text += 'f';
  return text;
}

std::string Arch::format_dotted() const {
  return Version(major(), number % 10).get_text();
}

}  // namespace cuvet
