#include "support/encoding.hpp"

#include <utf8cpp/utf8.h>

#include "support/text.hpp"

namespace cuvet {
namespace {

// Omits a trailing odd byte, and unpaired surrogates, which utfcpp rejects.
std::u16string read_code_units(std::string_view bytes, bool is_big_endian) {
  std::u16string code_units;
  code_units.reserve(bytes.size() / 2);
  bool expects_low_surrogate = false;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const auto high_byte = static_cast<uint8_t>(bytes[is_big_endian ? 0 : 1]);
    const auto low_byte = static_cast<uint8_t>(bytes[is_big_endian ? 1 : 0]);
    const bool is_low_surrogate = (high_byte & 0xfc) == 0xdc;
    if (expects_low_surrogate && !is_low_surrogate) code_units.pop_back();
    if (expects_low_surrogate || !is_low_surrogate) {
      code_units += static_cast<char16_t>(high_byte << 8 | low_byte);
    }
    expects_low_surrogate = (high_byte & 0xfc) == 0xd8;
  }
  if (expects_low_surrogate) code_units.pop_back();
  return code_units;
}

}  // namespace

std::string_view get_byte_order_mark(std::string_view bytes) {
  for (const std::string_view byte_order_mark : {"\xff\xfe", "\xfe\xff", "\xef\xbb\xbf"}) {
    if (bytes.starts_with(byte_order_mark)) return byte_order_mark;
  }
  return {};
}

std::string decode_utf16(std::string_view bytes, std::string_view byte_order_mark) {
  return utf8::utf16to8(read_code_units(bytes, byte_order_mark == "\xfe\xff"));
}

std::string decode_text_file(std::string_view bytes) {
  const std::string_view byte_order_mark = get_byte_order_mark(bytes);
  bytes.remove_prefix(byte_order_mark.size());
  std::string text =
      byte_order_mark.size() == 2 ? decode_utf16(bytes, byte_order_mark) : std::string(bytes);
  text = replace_all(std::move(text), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  // Text copied from a web page can contain no-break spaces.
  text = replace_all(std::move(text), "\u00a0", " ");
  return text;
}

}  // namespace cuvet
