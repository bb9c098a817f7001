// The cache layout is defined in glibc's sysdeps/generic/dl-cache.h. Before glibc 2.32, ldconfig
// wrote a table in the old format first, followed by this one.

#include "targets/loader_setup.hpp"

#include "files/extent.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_cache_magic = "glibc-ld.so.cache1.1";
constexpr size_t k_cache_header_size = 48;

struct LoaderCacheEntry {
  int32_t flags;
  uint32_t name_offset;  // both offsets are relative to the magic
  uint32_t path_offset;
  uint32_t unused;
  uint64_t hwcap;
};

void parse_loader_cache(std::string_view bytes, LoaderConfig& setup) {
  const size_t magic_offset = bytes.find(k_cache_magic);
  if (magic_offset == std::string_view::npos) return;
  bytes.remove_prefix(magic_offset);
  const auto read_string = [&](size_t offset) {
    const std::string_view rest = bytes.substr(std::min(offset, bytes.size()));
    return std::string(rest.substr(0, rest.find('\0')));
  };
  const auto entry_count = load_value<uint32_t>(bytes, k_cache_magic.size());
  for (size_t index = 0; index < entry_count; ++index) {
    const auto entry =
        load_value<LoaderCacheEntry>(bytes, k_cache_header_size + index * sizeof(LoaderCacheEntry));
    // Skip hwcap variants: each has a baseline build with the same interface.
    if (entry.hwcap == 0) {
      setup.cache[read_string(entry.name_offset)].push_back(read_string(entry.path_offset));
    }
  }
}

}  // namespace

LoaderConfig read_loader_setup(const FileTree& tree) {
  LoaderConfig setup;
  try {
    parse_loader_cache(tree.read_text("/etc/ld.so.cache").value_or(""), setup);
    const std::string preload = tree.read_text("/etc/ld.so.preload").value_or("");
    for (const std::string_view line : split(preload, "\n")) {
      for (const std::string_view name : split_tokens(line.substr(0, line.find('#')), " \t:")) {
        setup.preload.emplace_back(name);
      }
    }
  } catch (const ReadError&) {
    return setup;
  }
  return setup;
}

}  // namespace cuvet
