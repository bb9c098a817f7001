// The PTX ISA says that a module begins with `.version X.Y`, directly followed by `.target sm_NN`.

#include "binary/ptx.hpp"

#include "facts/version.hpp"
#include "support/text.hpp"

namespace cuvet {
namespace {

std::string_view consume_ptx_token(std::string_view& text) {
  text.remove_prefix(skip_ptx_comments(text));
  const std::string_view token = text.substr(0, text.find_first_of({" \t\r\n,/\0", 7}));
  text.remove_prefix(token.size());
  return token;
}

// Embedded text ends at a NUL.
uint64_t find_ptx_text_size(BufferedReader& reader, uint64_t start) {
  uint64_t offset = start;
  while (offset < reader.get_extent().size()) {
    const std::string_view bytes = reader.read_at(offset, 1, 16384);
    const size_t end = bytes.find('\0');
    if (end != std::string_view::npos) return offset + end - start;
    offset += bytes.size();
  }
  return offset - start;
}

}  // namespace

size_t skip_ptx_comments(std::string_view text) {
  size_t offset = 0;
  while (true) {
    offset = std::min(text.find_first_not_of(" \t\r\n", offset), text.size());
    const std::string_view rest = text.substr(offset);
    if (!rest.starts_with("//") && !rest.starts_with("/*")) return offset;
    const bool is_line_comment = rest[1] == '/';
    const size_t end = is_line_comment ? rest.find_first_of("\r\n") : rest.find("*/", 2);
    if (end == std::string_view::npos) return text.size();
    offset += end + (is_line_comment ? 1 : 2);
  }
}

std::optional<CodeImage> parse_ptx_directives(std::string_view text) {
  if (consume_ptx_token(text) != k_ptx_version_directive) return std::nullopt;
  const Version isa(consume_ptx_token(text));
  if (isa.size() != 2 || isa.major() > 99 || isa.minor() > 9) return std::nullopt;
  if (consume_ptx_token(text) != ".target") return std::nullopt;
  const auto arch = Arch::parse(consume_ptx_token(text));
  if (!arch) return std::nullopt;
  return CodeImage{.kind = ImageKind::ptx, .arch = *arch, .isa = isa.major() * 10 + isa.minor()};
}

std::optional<Module> read_ptx(BufferedReader& reader, uint64_t offset) {
  constexpr size_t k_directives_size = 1024;
  const auto image =
      parse_ptx_directives(reader.read_at(offset, k_directives_size).substr(0, k_directives_size));
  if (!image) return std::nullopt;
  const uint64_t size = find_ptx_text_size(reader, offset);
  return Module{.offset = offset, .size = size, .images = {{*image, 1, size, size}}};
}

}  // namespace cuvet
