// NVIDIA does not document the fatbin format. The layout here was inferred from the libraries of
// CUDA 9 to 13 and from nvcc's output, and the tests compare it with cuobjdump.

#include "binary/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include "binary/cubin.hpp"
#include "binary/ptx.hpp"
#include "support/format.hpp"
#include "support/parallel.hpp"

namespace cuvet {
namespace {

struct FatbinHeader {
  uint64_t magic;
  uint64_t entries_size;
};

// The payload follows `header_size` bytes after the entry's start, and the next entry follows it.
struct FatbinEntryHeader {
  uint16_t kind;
  uint16_t unknown;
  uint32_t header_size;
  uint64_t payload_size;
  uint32_t compressed_size;
  uint32_t options_offset;
  uint16_t minor;  // the ISA version for PTX, and 1.ABI for a cubin
  uint16_t major;
  uint32_t target;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t reserved;
  uint64_t uncompressed_size;
};

using LocatedFatbinEntry = std::pair<uint64_t, FatbinEntryHeader>;

constexpr uint64_t k_flag_lz4 = 0x2000;
constexpr uint64_t k_flag_zstd = 0x8000;
constexpr uint64_t k_flag_specific = 0x100000;
constexpr uint64_t k_flag_family = 0x200000;

constexpr size_t k_page_size = 4096;
constexpr size_t k_max_fatbin_entry_count = 65536;
// A cubin with no kernel has only its tables and notes.
constexpr uint64_t k_max_placeholder_size = 8192;

[[noreturn]] void throw_fatbin_error(const BufferedReader& reader, uint64_t offset,
                                     std::string_view description) {
  throw ReadError(format_string("truncated or corrupt: {} at offset {:#x}", description,
                                reader.get_extent().get_file_offset() + offset));
}

ImageStatistics make_image_statistics(const FatbinEntryHeader& entry) {
  CodeImage image{.kind = static_cast<ImageKind>(entry.kind),
                  .arch = {static_cast<int>(entry.target)}};
  if ((entry.flags & k_flag_specific) != 0) image.arch.suffix = Arch::Suffix::specific;
  if ((entry.flags & k_flag_family) != 0) image.arch.suffix = Arch::Suffix::family;
  if ((entry.flags & k_flag_lz4) != 0) image.codec = Codec::lz4;
  if ((entry.flags & k_flag_zstd) != 0) image.codec = Codec::zstd;
  if (image.kind == ImageKind::ptx) image.isa = entry.major * 10 + entry.minor;
  if (image.kind == ImageKind::cubin && entry.major == 1) image.abi = entry.minor;
  const uint64_t bytes =
      entry.uncompressed_size != 0 ? entry.uncompressed_size : entry.payload_size;
  return {
      .image = image, .count = 1, .uncompressed_bytes = bytes, .stored_bytes = entry.payload_size};
}

// Returns up to `max_size` bytes of the image. Returns an empty string if decompression fails, or
// for a zstd image above `max_size`, since zstd has no cheap partial decompression.
std::string decompress_image_prefix(BufferedReader& reader, uint64_t offset,
                                    const FatbinEntryHeader& entry, uint64_t max_size) {
  const ImageStatistics statistics = make_image_statistics(entry);
  const Codec codec = statistics.image.codec;
  const size_t stored_size =
      std::min(codec == Codec::none ? entry.payload_size : entry.compressed_size, 2 * max_size);
  const std::string_view payload =
      reader.read_at(offset + entry.header_size, stored_size).substr(0, stored_size);
  if (codec == Codec::none) return std::string(payload.substr(0, max_size));

  // Creating a context queries CPU features, which is slow in a virtual machine.
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> k_zstd_context(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string bytes(std::min(statistics.uncompressed_bytes, max_size), '\0');
  const auto requested_size = static_cast<int>(bytes.size());
  const size_t size = codec == Codec::zstd
                          ? ZSTD_decompressDCtx(k_zstd_context.get(), bytes.data(), bytes.size(),
                                                payload.data(), payload.size())
                          : static_cast<size_t>(LZ4_decompress_safe_partial(
                                payload.data(), bytes.data(), static_cast<int>(payload.size()),
                                requested_size, requested_size));
  return size == bytes.size() ? bytes : std::string();
}

// TensorFlow's kernel generator labels sm_90a PTX as compute_90 in the entry header. The driver
// uses the `.target` directive in the text.
void apply_ptx_target_suffix(BufferedReader& reader, const LocatedFatbinEntry& located_entry,
                             CodeImage& image) {
  constexpr int k_first_arch_with_suffix = 90;
  constexpr uint64_t k_max_directives_size = 512;
  if (image.kind != ImageKind::ptx || image.arch.number < k_first_arch_with_suffix) return;
  const uint64_t max_size =
      image.codec == Codec::zstd ? k_max_placeholder_size : k_max_directives_size;
  const std::string text =
      decompress_image_prefix(reader, located_entry.first, located_entry.second, max_size);
  const auto declared_image = parse_ptx_directives(text);
  if (declared_image && declared_image->arch.number == image.arch.number) {
    image.arch.suffix = std::max(image.arch.suffix, declared_image->arch.suffix);
  }
}

bool is_plausible_fatbin_entry(const FatbinEntryHeader& entry, uint64_t available_size) {
  const auto kind = static_cast<ImageKind>(entry.kind);
  const bool needs_target = kind == ImageKind::ptx || kind == ImageKind::cubin;
  return entry.kind != 0 && entry.header_size >= sizeof entry &&
         entry.header_size <= available_size &&
         entry.payload_size <= available_size - entry.header_size && entry.target < 1000 &&
         (entry.target >= 10 || !needs_target) && entry.uncompressed_size < uint64_t{1} << 40;
}

// Detects modules without kernels. Libraries have thousands, mostly identical, so results are
// cached by the cubin's target, stored size and uncompressed size.
class PlaceholderDetector {
 public:
  bool is_placeholder(BufferedReader& reader, const std::vector<LocatedFatbinEntry>& entries) {
    bool has_cubin = false;
    for (const auto& [offset, entry] : entries) {
      if (make_image_statistics(entry).uncompressed_bytes > k_max_placeholder_size) return false;
    }
    for (const auto& [offset, entry] : entries) {
      if (static_cast<ImageKind>(entry.kind) != ImageKind::cubin) continue;
      has_cubin = true;
      const auto [cached_result, is_new] =
          result_cache_.try_emplace({entry.target, entry.payload_size, entry.uncompressed_size});
      if (is_new) {
        cached_result->second = is_cubin_without_code(
            decompress_image_prefix(reader, offset, entry, k_max_placeholder_size));
      }
      if (!cached_result->second) return false;
    }
    return has_cubin;
  }

 private:
  std::map<std::tuple<uint32_t, uint64_t, uint64_t>, bool> result_cache_;
};

Module read_fatbin_entries(BufferedReader& reader, uint64_t offset,
                           std::vector<LocatedFatbinEntry>& entries) {
  entries.clear();
  const auto header = load_value<FatbinHeader>(
      reader.read_at(offset, sizeof(FatbinHeader), sizeof(FatbinEntryHeader)));
  if (!reader.get_extent().contains_range(offset + sizeof header, header.entries_size)) {
    throw_fatbin_error(reader, offset, "fatbin size out of bounds");
  }
  Module module{.offset = offset, .size = sizeof header + header.entries_size};
  const uint64_t end = offset + module.size;

  size_t readahead_size = 0;
  for (uint64_t entry_offset = offset + sizeof header; entry_offset < end;) {
    if (end - entry_offset < sizeof(FatbinEntryHeader)) {
      throw_fatbin_error(reader, entry_offset, "incomplete fatbin entry header");
    }
    const auto entry = load_value<FatbinEntryHeader>(
        reader.read_at(entry_offset, sizeof(FatbinEntryHeader), readahead_size));
    // Small entries are usually consecutive, so one read covers several.
    readahead_size = entry.payload_size < k_page_size / 2 ? k_page_size : 0;
    if (!is_plausible_fatbin_entry(entry, end - entry_offset) ||
        module.images.size() == k_max_fatbin_entry_count) {
      throw_fatbin_error(reader, entry_offset, "invalid fatbin entry");
    }
    module.images.push_back(make_image_statistics(entry));
    entries.emplace_back(entry_offset, entry);
    entry_offset += entry.header_size + entry.payload_size;
  }
  return module;
}

}  // namespace

Module read_fatbin(BufferedReader& reader, uint64_t offset) {
  std::vector<LocatedFatbinEntry> entries;
  Module module = read_fatbin_entries(reader, offset, entries);
  for (size_t i = 0; i < entries.size(); ++i) {
    apply_ptx_target_suffix(reader, entries[i], module.images[i].image);
  }
  return module;
}

void decompress_images(
    const Extent& extent,
    const std::function<void(const CodeImage&, std::string_view)>& consume_image) {
  BufferedReader reader(extent);
  std::vector<LocatedFatbinEntry> all_entries;
  std::vector<LocatedFatbinEntry> entries;
  for (uint64_t offset = 0; offset < extent.size();) {
    const bool is_padding = reader.read_at(offset, 1, k_page_size)[0] == '\0';
    offset += is_padding ? 1 : read_fatbin_entries(reader, offset, entries).size;
    if (!is_padding) all_entries.append_range(entries);
  }
  parallel_for(all_entries.size(), [&](size_t index) {
    const auto& [offset, entry] = all_entries[index];
    BufferedReader task_reader(extent);
    const std::string bytes =
        make_image_statistics(entry).uncompressed_bytes > k_max_image_size
            ? ""
            : decompress_image_prefix(task_reader, offset, entry, k_max_image_size);
    if (bytes.empty()) {
      throw_fatbin_error(task_reader, offset, "image fails to decompress or exceeds 128 MiB");
    }
    consume_image(make_image_statistics(entry).image, bytes);
  });
}

void read_fatbin_sequence(const Extent& extent, const std::string& section_name,
                          ModuleStorage storage, ModuleCounter& counter) {
  constexpr size_t k_headers_size = sizeof(FatbinHeader) + sizeof(FatbinEntryHeader);
  constexpr size_t k_typical_padding = 16;
  constexpr uint64_t k_max_padding = 65536;
  BufferedReader reader(extent);
  PlaceholderDetector detector;
  std::vector<LocatedFatbinEntry> entries;
  size_t readahead_size = k_typical_padding;
  uint64_t last_end = 0;
  for (uint64_t offset = 0; offset < extent.size();) {
    const std::string_view bytes = reader.read_at(offset, k_headers_size, readahead_size);
    const size_t padding = std::min(bytes.find_first_not_of('\0'), bytes.size());
    offset += padding;
    if (offset - last_end > k_max_padding || offset - last_end == extent.size()) {
      throw_fatbin_error(reader, last_end, "zeros instead of a fatbin");
    }
    if (padding != 0) continue;
    if (!bytes.starts_with(k_fatbin_magic)) throw_fatbin_error(reader, offset, "no fatbin");
    Module module = read_fatbin_entries(reader, offset, entries);
    module.is_placeholder = detector.is_placeholder(reader, entries);
    offset += module.size;
    readahead_size = module.size < k_page_size ? 2 * k_page_size : k_typical_padding;
    last_end = offset;
    module.offset += extent.get_file_offset();
    counter.add_module(std::move(module), section_name, storage);
  }
}

}  // namespace cuvet
