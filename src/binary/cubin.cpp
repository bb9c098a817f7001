// A cubin is an ELF file for machine 190. Inferred from the output of ptxas:
//   ABI version 7: e_flags has the target in bits 0-7, and bit 11 for `a`.
//   ABI version 8: e_flags has the target in bits 8-15. The suffix is not there, but a note records
//   the command line of ptxas.

#include "binary/cubin.hpp"

#include <algorithm>

#include "binary/elf.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr uint32_t k_abi7_specific_flag = 0x800;

Arch read_cubin_target(const Elf& elf) {
  const Elf64_Ehdr& header = elf.get_header();
  if (header.e_ident[EI_ABIVERSION] < 8) {
    const int number = static_cast<int>(header.e_flags & 0xffU);
    const bool is_specific = number >= 90 && (header.e_flags & k_abi7_specific_flag) != 0;
    return {number, is_specific ? Arch::Suffix::specific : Arch::Suffix::none};
  }
  const Arch base_arch{static_cast<int>((header.e_flags >> 8U) & 0xffU)};
  if (const Section* note = elf.find_section(".note.nv.tkinfo")) {
    const std::string command = elf.get_bytes(*note).read_up_to(0, 1024);
    for (const auto suffix : {Arch::Suffix::specific, Arch::Suffix::family}) {
      const Arch arch{base_arch.number, suffix};
      if (command.contains(arch.get_sm_name())) return arch;
    }
  }
  return base_arch;
}

}  // namespace

std::optional<Module> read_cubin(BufferedReader& reader, uint64_t offset) {
  const std::string_view header_bytes = reader.read_at(offset, sizeof(Elf64_Ehdr));
  if (!is_elf64_little_endian(header_bytes)) return std::nullopt;
  const auto header = load_value<Elf64_Ehdr>(header_bytes);
  if (header.e_machine != k_cuda_machine) return std::nullopt;

  const Elf elf(reader.get_extent().get_suffix(offset, "a cubin"));
  uint64_t size =
      std::max({uint64_t{sizeof header}, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)});
  for (const Section& section : elf.get_sections()) {
    size = std::max(size, section.header.sh_offset + section.header.sh_size);
  }
  const CodeImage image{.kind = ImageKind::cubin,
                        .arch = read_cubin_target(elf),
                        .abi = header.e_ident[EI_ABIVERSION]};
  if (image.arch.number < 10) {
    throw ReadError(format_string("corrupt: invalid cubin target {}", image.arch.number));
  }
  return Module{.offset = offset, .size = size, .images = {{image, 1, size, size}}};
}

bool is_cubin_without_code(std::string_view cubin) {
  // Each function has a section named .text.NAME.
  return is_elf64_little_endian(cubin) && cubin.contains(".symtab") && !cubin.contains(".text.");
}

}  // namespace cuvet
