// The static CUDA runtime has no version string, and its symbols are hidden. But it has two copies
// of the body of cudaRuntimeGetVersion, which stores a constant (12060 for 12.6) through its
// argument and returns 0. One match is inconclusive, since cufftGetVersion has the same code; two
// with the same constant within `k_runtime_code_size` bytes identify the runtime.

#include "binary/toolkit_version.hpp"

#include <algorithm>
#include <map>

#include "binary/byte_search.hpp"

namespace cuvet {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t k_runtime_code_size = uint64_t{600} << 10;
constexpr size_t k_version_chunk_size = size_t{128} << 10;
constexpr size_t k_instruction_prefix_size = 4;  // bytes of an instruction before the needle

// The encoding of the store and return instructions on one CPU.
struct StorePattern {
  ByteSearch suffix_search;
  // Decodes the constant from bytes starting `k_instruction_prefix_size` before a match; 0 for
  // other instructions.
  uint32_t (*decode_constant)(std::string_view instruction_bytes);
};

StorePattern get_store_pattern(Cpu cpu) {
  if (cpu == Cpu::aarch64) {
    // movz w2, #N; mov w0, #0; str w2, [x1]; ret
    return {{"\x00\x00\x80\x52\x22\x00\x00\xb9\xc0\x03\x5f\xd6"sv},
            [](std::string_view instruction_bytes) {
              const auto movz = load_value<uint32_t>(instruction_bytes);
              return (movz & 0xffe0001fU) == 0x52800002U ? (movz >> 5U) & 0xffffU : 0;
            }};
  }
  // movl $N, (%rdi), then `xor %eax, %eax`, `xor %al, %al` or `pop %rbp; ret`
  return {{"\0\0\x31\xc0"sv, "\0\0\x30\xc0"sv, "\0\0\x5d\xc3"sv},
          [](std::string_view instruction_bytes) {
            return instruction_bytes.starts_with("\xc7\x07")
                       ? uint32_t{load_value<uint16_t>(instruction_bytes, 2)}
                       : 0;
          }};
}

bool is_version_constant(uint32_t number) {
  return number >= 7000 && number < 30000 && number % 10 == 0 && number % 1000 < 200;
}

}  // namespace

Version find_runtime_version(const Elf& elf, uint64_t max_search_size) {
  const StorePattern pattern = get_store_pattern(elf.get_cpu());
  std::map<uint32_t, uint64_t> last_offsets;
  // Linkers put libraries after the program's own code, so the search runs backwards.
  for (auto section = elf.get_sections().rbegin(); section != elf.get_sections().rend();
       ++section) {
    if (!section->is_code()) continue;
    BufferedReader reader(elf.get_bytes(*section));
    for (uint64_t end = reader.get_extent().size(); end > 0;
         end -= std::min<uint64_t>(end, k_version_chunk_size)) {
      const uint64_t start = end - std::min<uint64_t>(end, k_version_chunk_size);
      if (max_search_size < end - start) return {};
      max_search_size -= end - start;
      const std::string_view bytes =
          reader.read_at(start, end - start + ByteSearch::k_max_needle_size);
      for (size_t offset = 0;
           offset < end - start && offset + k_instruction_prefix_size < bytes.size(); ++offset) {
        const ByteSearch::Match match =
            pattern.suffix_search.find(bytes.substr(offset + k_instruction_prefix_size));
        if (!match || offset + match.offset >= end - start) break;
        offset += match.offset;
        const uint32_t number = pattern.decode_constant(bytes.substr(offset));
        if (!is_version_constant(number)) continue;
        const uint64_t file_offset = reader.get_extent().get_file_offset() + start + offset;
        const auto [previous_match, is_first] = last_offsets.try_emplace(number, file_offset);
        if (!is_first && previous_match->second < file_offset + k_runtime_code_size) {
          return {static_cast<int>(number / 1000), static_cast<int>(number % 1000 / 10)};
        }
        previous_match->second = file_offset;
      }
    }
  }
  return {};
}

Version find_compiler_version(const Elf& elf) {
  constexpr std::string_view k_banner = "Cuda compilation tools, release ";
  const Section* rodata_section = elf.find_section(".rodata");
  if (rodata_section == nullptr) return {};
  const ByteSearch search{k_banner};
  BufferedReader reader(elf.get_bytes(*rodata_section));
  for (uint64_t offset = 0; offset < reader.get_extent().size();) {
    const std::string_view bytes = reader.read_at(offset, k_version_chunk_size + k_banner.size());
    const ByteSearch::Match match = search.find(bytes);
    if (!match) {
      offset += k_version_chunk_size;
      continue;
    }
    offset += match.offset + k_banner.size();
    const std::string_view version_text =
        reader.read_at(offset, 32).substr(0, 32);  // 12.3, V12.3.107
    const size_t full_version_offset = version_text.find(", V");
    if (Version(version_text) && full_version_offset != std::string_view::npos) {
      return Version(version_text.substr(full_version_offset + 3));
    }
  }
  return {};
}

}  // namespace cuvet
