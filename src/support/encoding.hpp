#pragma once

#include <string>
#include <string_view>

namespace cuvet {

// Returns the UTF-8 or UTF-16 byte-order mark that `bytes` starts with, or an empty view.
std::string_view get_byte_order_mark(std::string_view bytes);
// Converts `bytes` to UTF-8; `byte_order_mark` selects the endianness. Drops unpaired surrogates.
std::string decode_utf16(std::string_view bytes, std::string_view byte_order_mark);
// Converts a file's contents to UTF-8 with LF line endings and no byte-order mark.
std::string decode_text_file(std::string_view bytes);

}  // namespace cuvet
