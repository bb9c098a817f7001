#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <vector>

#include "facts/binary.hpp"
#include "files/extent.hpp"

namespace cuvet {

inline constexpr std::string_view k_elf_magic = ELFMAG;
inline constexpr uint16_t k_cuda_machine = 190;

// Whether `prefix` starts a 64-bit little-endian ELF file, the only kind that CUDA software uses.
bool is_elf64_little_endian(std::string_view prefix);

struct Section {
  std::string name;  // truncated to 128 bytes; see `Elf::read_full_name`
  Elf64_Shdr header{};

  [[nodiscard]] bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
};

// The segment and section tables of a 64-bit little-endian ELF file. The constructor throws
// ReadError if an entry lies outside the file, which detects truncation without reading the
// contents.
class Elf {
 public:
  explicit Elf(const Extent& extent);

  [[nodiscard]] const Elf64_Ehdr& get_header() const { return header_; }
  [[nodiscard]] Cpu get_cpu() const;
  [[nodiscard]] const std::vector<Elf64_Phdr>& get_segments() const { return segments_; }
  // Only sections that occupy bytes in the file. Without a section table, returns the loadable
  // segments.
  [[nodiscard]] const std::vector<Section>& get_sections() const { return sections_; }
  [[nodiscard]] const Section* find_section(std::string_view name) const;
  [[nodiscard]] std::string read_full_name(const Section& section) const;
  [[nodiscard]] const Elf64_Phdr* find_segment(uint32_t type) const;

  [[nodiscard]] Extent get_bytes(const Section& section) const;
  [[nodiscard]] Extent get_bytes(const Elf64_Phdr& segment) const;
  // Returns the range from the virtual `address` to the end of the file, since patchelf leaves
  // tables that extend into the next segment. `description` names the structure in errors.
  [[nodiscard]] Extent get_bytes_at_address(uint64_t address, std::string_view description) const;

 private:
  void read_sections();

  Extent extent_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
  Section name_table_;
};

}  // namespace cuvet
