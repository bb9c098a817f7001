// The layout is in Microsoft's "PE Format".

#include "binary/portable_executable.hpp"

#include <array>

namespace cuvet {
namespace {

constexpr uint64_t k_pe_header_pointer_offset = 0x3c;

struct PeSectionHeader {
  std::array<char, 8> name;
  uint32_t size;
  uint32_t address;
  uint32_t stored_size;
  uint32_t offset;
  std::array<char, 16> unused;
};

// Maps a DLL name to the soname that identifies the library: cublas64_12.dll to libcublas.so.12.
// Returns an empty string for other names.
std::string to_linux_soname(const std::string& name) {
  const size_t bitness_offset = name.find("64_");
  if (bitness_offset == std::string::npos || !name.ends_with(".dll")) return "";
  const int number = Version(name.substr(bitness_offset + 3)).major();
  constexpr int k_first_with_minor = 75;
  const Version version = number < k_first_with_minor ? Version(std::to_string(number))
                                                      : Version(number / 10, number % 10);
  return "lib" + name.substr(0, bitness_offset) + ".so." + version.get_text();
}

std::vector<PeSectionHeader> read_pe_sections(const Extent& file_extent) {
  const uint64_t header_offset =
      file_extent.read<uint32_t>(k_pe_header_pointer_offset, "the PE header");
  const uint64_t table_offset =
      header_offset + 24 + file_extent.read<uint16_t>(header_offset + 20, "the PE header");
  return file_extent.read_array<PeSectionHeader>(
      table_offset, file_extent.read<uint16_t>(header_offset + 6, "the PE header"),
      "the PE section table");
}

// The names in the import directory, which is the second data directory of a PE32+ file.
Strings read_pe_imports(const Extent& file_extent) {
  constexpr uint16_t k_pe32_plus = 0x20b;
  constexpr uint64_t k_import_directory_offset = 120;  // offset in the optional header
  constexpr uint64_t k_descriptor_size = 20;
  constexpr uint64_t k_name_field_offset = 12;
  constexpr size_t k_max_import_count = 1024;
  constexpr size_t k_max_name_size = 256;
  const uint64_t header_offset =
      file_extent.read<uint32_t>(k_pe_header_pointer_offset, "the PE header");
  if (file_extent.read<uint16_t>(header_offset + 20, "the PE header") <
          k_import_directory_offset + 8 ||
      file_extent.read<uint16_t>(header_offset + 24, "the PE header") != k_pe32_plus) {
    return {};
  }
  const std::vector<PeSectionHeader> sections = read_pe_sections(file_extent);
  const auto find_offset = [&](uint64_t field_offset) -> std::optional<uint64_t> {
    const uint64_t address = file_extent.read<uint32_t>(field_offset, "the PE import directory");
    for (const PeSectionHeader& section : sections) {
      if (address != 0 && address >= section.address &&
          address - section.address < section.stored_size) {
        return address - section.address + section.offset;
      }
    }
    return std::nullopt;
  };
  Strings names;
  const auto table_offset = find_offset(header_offset + 24 + k_import_directory_offset);
  while (table_offset && names.size() < k_max_import_count) {
    const auto offset =
        find_offset(*table_offset + names.size() * k_descriptor_size + k_name_field_offset);
    if (!offset) break;
    const std::string bytes = file_extent.read_up_to(*offset, k_max_name_size);
    names.push_back(bytes.substr(0, bytes.find('\0')));
  }
  return names;
}

}  // namespace

bool is_portable_executable(const Extent& file_extent) {
  return file_extent.size() > k_pe_header_pointer_offset + 4 &&
         file_extent.read_up_to(0, 2) == "MZ" &&
         file_extent.read_up_to(
             file_extent.read<uint32_t>(k_pe_header_pointer_offset, "the PE header"), 4) ==
             std::string_view("PE\0\0", 4);
}

std::optional<Extent> find_windows_fatbins(const Extent& file_extent) {
  std::optional<Extent> fatbins;
  for (const PeSectionHeader& section : read_pe_sections(file_extent)) {
    const Extent bytes = file_extent.get_subrange(
        section.offset, std::min(section.size, section.stored_size), "a section");
    if (std::string_view(section.name.data(), section.name.size()) == ".nv_fatb") fatbins = bytes;
  }
  return fatbins;
}

void read_windows_headers(const Extent& file_extent, Binary& binary) {
  binary.format = BinaryFormat::library;
  binary.linkage.soname = to_linux_soname(get_file_name(binary.path));
  for (const std::string& name : read_pe_imports(file_extent)) {
    const std::string soname = to_linux_soname(to_lowercase(name));
    if (!soname.empty()) binary.linkage.dll_imports.push_back(soname);
  }
  binary.has_fatbin_section = find_windows_fatbins(file_extent).has_value();
}

}  // namespace cuvet
