// Each member of an `ar` file has a 60-byte text header, with its size in decimal at bytes 48-57
// and "`\n" at the end, and is padded to an even length.

#include "binary/static_library.hpp"

#include <charconv>

#include "support/format.hpp"

namespace cuvet {

void for_each_member(const Extent& archive,
                     const std::function<void(const Extent&)>& visit_member) {
  constexpr size_t k_header_size = 60;
  for (uint64_t offset = k_archive_magic.size(); offset < archive.size();) {
    const std::string header =
        archive.get_subrange(offset, k_header_size, "an archive member header")
            .read_up_to(0, k_header_size);
    uint64_t size = 0;
    if (!header.ends_with("`\n") ||
        std::from_chars(&header[48], &header[58], size).ec != std::errc()) {
      throw ReadError(
          format_string("corrupt: invalid archive member header at offset {:#x}", offset));
    }
    visit_member(archive.get_subrange(offset + k_header_size, size, "a member"));
    offset += k_header_size + size + size % 2;
  }
}

}  // namespace cuvet
