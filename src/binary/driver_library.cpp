#include "binary/driver_library.hpp"

#include <nlohmann/json.hpp>

namespace cuvet {
namespace {

// The real libraries are 100 MB and 2 MB, but those of WSL and Jetson are as small as the stubs. A
// stub exports the full API but imports nothing that could access a driver.
bool is_stub_library(const Binary& binary) {
  constexpr uint64_t k_max_stub_size = uint64_t{1} << 20;
  constexpr size_t k_min_export_count = 200;
  const auto can_access_driver = [](const ImportedSymbol& symbol) {
    return symbol.name == "dlopen" || symbol.name == "ioctl" || symbol.name.starts_with("Nv");
  };
  if (binary.size > k_max_stub_size) return false;
  return get_file_name(get_parent_path(binary.path)) == "stubs" ||
         (binary.linkage.export_hashes.size() > k_min_export_count &&
          std::ranges::none_of(binary.linkage.imports, can_access_driver));
}

// After the note's header and name comes {"format":1,"driver":[535,570],"device":[1,2],...}.
std::optional<ForwardCompatNote> read_forward_compatibility_note(const Elf& elf) {
  const Section* section = elf.find_section(".note.cuda.fwd_compatibility");
  if (section == nullptr) return std::nullopt;
  const std::string bytes = elf.get_bytes(*section).read_up_to(0, 4096);
  const size_t start = std::min(bytes.find("{\""), bytes.size());
  try {
    const auto json = nlohmann::json::parse(bytes.substr(start, bytes.find('\0', start) - start));
    return ForwardCompatNote{json.at("driver"), json.at("device")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;  // Jetson's note has neither list.
  }
}

}  // namespace

void read_driver_traits(const Elf& elf, Binary& binary) {
  const std::string stem = get_library_stem(binary.get_name());
  if (stem != get_library_stem(k_libcuda) && stem != get_library_stem(k_nvml)) return;
  binary.is_driver_stub = is_stub_library(binary);
  binary.forward_note = read_forward_compatibility_note(elf);
}

}  // namespace cuvet
