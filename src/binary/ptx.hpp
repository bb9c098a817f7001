#pragma once

#include <optional>
#include <string_view>

#include "binary/module.hpp"
#include "files/extent.hpp"

namespace cuvet {

inline constexpr std::string_view k_ptx_version_directive = ".version";

// Parses the `.version` and `.target` directives at the start of `text`. Returns nullopt if it is
// not PTX.
std::optional<CodeImage> parse_ptx_directives(std::string_view text);

// Reads the PTX module whose `.version` directive is at `offset`. Returns nullopt if the text is
// not PTX.
std::optional<Module> read_ptx(BufferedReader& reader, uint64_t offset);

// Returns the offset in `text` after leading whitespace and comments.
size_t skip_ptx_comments(std::string_view text);

}  // namespace cuvet
