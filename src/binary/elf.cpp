#include "binary/elf.hpp"

#include <algorithm>

#include "support/format.hpp"

namespace cuvet {
namespace {

// Per-function section names have unbounded length.
constexpr size_t k_max_section_name_size = 128;

}  // namespace

bool is_elf64_little_endian(std::string_view prefix) {
  return prefix.starts_with(k_elf_magic) && prefix.size() > EI_DATA &&
         prefix[EI_CLASS] == ELFCLASS64 && prefix[EI_DATA] == ELFDATA2LSB;
}

Elf::Elf(const Extent& extent)
    : extent_(extent), header_(extent.read<Elf64_Ehdr>(0, "the ELF header")) {
  if ((header_.e_phnum != 0 && header_.e_phentsize != sizeof(Elf64_Phdr)) ||
      (header_.e_shoff != 0 && header_.e_shentsize != sizeof(Elf64_Shdr))) {
    throw ReadError(
        format_string("corrupt: invalid ELF table entry sizes (e_phentsize {}, e_shentsize {})",
                      header_.e_phentsize, header_.e_shentsize));
  }
  segments_ = extent.read_array<Elf64_Phdr>(header_.e_phoff, header_.e_phnum, "the segment table");
  if (header_.e_shoff != 0) read_sections();

  const bool is_stripped = sections_.empty();
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || get_bytes(segment).size() == 0 || !is_stripped) continue;
    Section& section = sections_.emplace_back(Section{.name = "(segment)"});
    section.header.sh_type = SHT_PROGBITS;
    section.header.sh_flags = SHF_ALLOC | ((segment.p_flags & PF_X) != 0 ? SHF_EXECINSTR : 0);
    section.header.sh_offset = segment.p_offset;
    section.header.sh_size = segment.p_filesz;
  }
}

void Elf::read_sections() {
  // Counts too large for the ELF header are kept in the first section header.
  const auto first_header = extent_.read<Elf64_Shdr>(header_.e_shoff, "the section table");
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first_header.sh_size;
  const uint64_t name_table_index =
      header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first_header.sh_link;
  const auto headers = extent_.read_array<Elf64_Shdr>(header_.e_shoff, count, "the section table");
  if (name_table_index >= count || headers[name_table_index].sh_type != SHT_STRTAB) {
    throw ReadError(format_string("corrupt: section name table index {} is not a string table",
                                  name_table_index));
  }
  name_table_ = {".shstrtab", headers[name_table_index]};
  BufferedReader name_reader(get_bytes(name_table_));
  for (const Elf64_Shdr& header : headers) {
    if (header.sh_type == SHT_NULL || header.sh_type == SHT_NOBITS) continue;
    Section section{name_reader.read_string(header.sh_name).substr(0, k_max_section_name_size),
                    header};
    if (get_bytes(section).size() != 0) sections_.push_back(std::move(section));
  }
}

Cpu Elf::get_cpu() const {
  switch (header_.e_machine) {
    case EM_X86_64:
      return Cpu::x86_64;
    case EM_AARCH64:
      return Cpu::aarch64;
    case EM_PPC64:
      return Cpu::ppc64le;
    default:
      return Cpu::other;
  }
}

const Section* Elf::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::string Elf::read_full_name(const Section& section) const {
  if (section.name.size() < k_max_section_name_size) return section.name;
  return BufferedReader(get_bytes(name_table_)).read_string(section.header.sh_name);
}

const Elf64_Phdr* Elf::find_segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

Extent Elf::get_bytes(const Section& section) const {
  return extent_.get_subrange(section.header.sh_offset, section.header.sh_size, section.name);
}

Extent Elf::get_bytes(const Elf64_Phdr& segment) const {
  return extent_.get_subrange(segment.p_filesz == 0 ? 0 : segment.p_offset, segment.p_filesz,
                              "a segment");
}

Extent Elf::get_bytes_at_address(uint64_t address, std::string_view description) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
        address - segment.p_vaddr < segment.p_filesz) {
      return extent_.get_suffix(segment.p_offset + (address - segment.p_vaddr), description);
    }
  }
  throw ReadError(
      format_string("corrupt: no segment contains {} at address {:#x}", description, address));
}

}  // namespace cuvet
