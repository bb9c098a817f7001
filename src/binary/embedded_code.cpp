#include "binary/embedded_code.hpp"

#include <algorithm>

#include "binary/byte_search.hpp"
#include "binary/cubin.hpp"
#include "binary/elf.hpp"
#include "binary/fatbin.hpp"
#include "binary/ptx.hpp"
#include "support/parallel.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_runtime_message =
    "CUDA driver version is insufficient for CUDA runtime";

constexpr uint64_t k_scan_chunk_size = uint64_t{4} << 20;
// The read size is reset after each module, since another usually follows directly and only its
// headers are needed. It then grows to a size that still fits the CPU cache.
constexpr size_t k_initial_read_size = 256;
constexpr size_t k_max_read_size = size_t{256} << 10;

// One parallel task: finds the modules that start in [start, end).
struct ScanChunk {
  const DataSection* section = nullptr;
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<Module> modules;
  bool has_runtime = false;
};

std::optional<Module> try_read_module(BufferedReader& reader, uint64_t offset,
                                      std::string_view needle) {
  try {
    if (needle == k_fatbin_magic) return read_fatbin(reader, offset);
    return needle == k_elf_magic ? read_cubin(reader, offset) : read_ptx(reader, offset);
  } catch (const ReadError&) {
    // Code that handles these formats also contains their magic numbers, so ignore parse errors.
    // This read throws again if the cause was an I/O error.
    (void)reader.get_extent().read_up_to(reader.get_extent().size() - 1, 1);
    return std::nullopt;
  }
}

void scan_chunk(ScanChunk& chunk) {
  const ByteSearch search{k_fatbin_magic, k_elf_magic, k_ptx_version_directive, k_runtime_message};
  constexpr size_t k_overlap = ByteSearch::k_max_needle_size;
  BufferedReader reader(chunk.section->bytes);
  size_t read_size = k_initial_read_size;
  for (uint64_t offset = chunk.start; offset < chunk.end;) {
    const std::string_view bytes = reader.read_at(offset, 2 * k_overlap, read_size);
    const bool is_at_end = offset + bytes.size() == reader.get_extent().size();
    const ByteSearch::Match match = search.find(bytes);
    // A longer needle could start earlier and extend past the buffer, so the last bytes are
    // searched again.
    if (!match || (!is_at_end && match.offset >= bytes.size() - k_overlap)) {
      if (is_at_end) break;
      offset += bytes.size() - k_overlap;
      read_size = std::min(read_size * 4, k_max_read_size);
      continue;
    }
    offset += match.offset;
    if (offset >= chunk.end) break;
    if (match.needle == k_runtime_message) {
      chunk.has_runtime = true;
    } else if (auto module = try_read_module(reader, offset, match.needle)) {
      offset += module->size;
      read_size = k_initial_read_size;
      chunk.modules.push_back(std::move(*module));
      continue;
    }
    ++offset;
  }
}

}  // namespace

bool scan_data_sections(const std::vector<DataSection>& sections, ModuleCounter& counter) {
  std::vector<ScanChunk> chunks;
  uint64_t total_size = 0;
  for (const DataSection& section : sections) {
    const uint64_t size = section.bytes.size();
    total_size += size;
    for (uint64_t start = 0; start < size; start += k_scan_chunk_size) {
      chunks.push_back(
          {.section = &section, .start = start, .end = std::min(start + k_scan_chunk_size, size)});
    }
  }
  if (total_size < k_scan_chunk_size / 4) {
    std::ranges::for_each(chunks, scan_chunk);
  } else {
    parallel_for(chunks.size(), [&](size_t index) { scan_chunk(chunks[index]); });
  }

  uint64_t covered_end = 0;
  for (ScanChunk& chunk : chunks) {
    if (chunk.start == 0) covered_end = 0;
    for (Module& module : chunk.modules) {
      // A chunk that starts inside a fatbin reports that fatbin's images as separate modules.
      if (module.offset < covered_end) continue;
      covered_end = module.offset + module.size;
      counter.add_module(std::move(module), chunk.section->name, ModuleStorage::embedded);
    }
  }
  return std::ranges::any_of(chunks, &ScanChunk::has_runtime);
}

}  // namespace cuvet
