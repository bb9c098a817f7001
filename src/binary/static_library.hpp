#pragma once

#include <functional>
#include <string_view>

#include "files/extent.hpp"

namespace cuvet {

inline constexpr std::string_view k_archive_magic = "!<arch>\n";
inline constexpr std::string_view k_thin_archive_magic = "!<thin>\n";

// Calls `visit_member` for each member of the static library `archive`. Throws ReadError if it is
// corrupt.
void for_each_member(const Extent& archive, const std::function<void(const Extent&)>& visit_member);

}  // namespace cuvet
