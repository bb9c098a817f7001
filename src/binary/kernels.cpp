#include "binary/kernels.hpp"

#include <cxxabi.h>

#include <mutex>

#include "binary/elf.hpp"
#include "binary/fatbin.hpp"
#include "binary/portable_executable.hpp"
#include "binary/static_library.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

using NamedCodeSizes = std::vector<std::pair<std::string, uint64_t>>;

class MemoryFile final : public File {
 public:
  explicit MemoryFile(std::string_view bytes) : bytes_(bytes), status_{.size = bytes.size()} {}
  [[nodiscard]] const FileStatus& get_status() const override { return status_; }
  void read(uint64_t offset, std::span<char> buffer) const override {
    bytes_.copy(buffer.data(), buffer.size(), offset);
  }

 private:
  std::string_view bytes_;
  FileStatus status_;
};

// A function's code is in .text.NAME, and a kernel also has .nv.constant0.NAME for its parameters.
NamedCodeSizes list_cubin_kernels(std::string_view cubin) {
  constexpr std::string_view k_code_prefix = ".text.";
  constexpr std::string_view k_parameters_prefix = ".nv.constant0.";
  const MemoryFile file(cubin);
  const Elf elf{Extent(file)};
  std::map<std::string, std::pair<bool, uint64_t>> functions;
  uint64_t total_name_size = 0;
  for (const Section& section : elf.get_sections()) {
    const bool is_code = section.name.starts_with(k_code_prefix);
    if (!is_code && !section.name.starts_with(k_parameters_prefix)) continue;
    const std::string name = elf.read_full_name(section);
    // Overlapping names could otherwise take memory quadratic in the cubin's size.
    total_name_size += name.size();
    if (total_name_size > cubin.size()) {
      throw ReadError(format_string("corrupt: section names exceed cubin size {}", cubin.size()));
    }
    if (is_code) {
      functions[name.substr(k_code_prefix.size())].second = section.header.sh_size;
    } else {
      functions[name.substr(k_parameters_prefix.size())].first = true;
    }
  }
  NamedCodeSizes sizes;
  for (const auto& [name, function] : functions) {
    if (function.first) sizes.emplace_back(name, function.second);
  }
  return sizes;
}

NamedCodeSizes list_ptx_kernels(std::string_view text) {
  constexpr std::string_view k_entry_directive = ".entry ";
  NamedCodeSizes sizes;
  for (size_t offset = text.find(k_entry_directive); offset != std::string_view::npos;) {
    const size_t next_offset = text.find(k_entry_directive, offset + 1);
    const std::string_view body = text.substr(offset + k_entry_directive.size(),
                                              next_offset - offset - k_entry_directive.size());
    sizes.emplace_back(body.substr(0, body.find_first_of("( \r\n")),
                       std::min(body.rfind("\n}"), body.size()));
    offset = next_offset;
  }
  return sizes;
}

}  // namespace

KernelCodeSizes read_kernels(const FileTree& tree, const Binary& binary) {
  KernelCodeSizes kernels;
  std::mutex mutex;
  const auto add_image = [&](const CodeImage& image, std::string_view bytes) {
    const bool is_cubin =
        image.kind == ImageKind::cubin && is_elf64_little_endian(bytes.substr(0, EI_NIDENT));
    const NamedCodeSizes sizes = is_cubin
                                     ? list_cubin_kernels(bytes)
                                     : list_ptx_kernels(image.kind == ImageKind::ptx ? bytes : "");
    const std::scoped_lock lock(mutex);
    for (const auto& [name, size] : sizes) {
      kernels[name][{.kind = image.kind, .arch = image.arch}] += size;
    }
  };
  const auto add_elf_images = [&](const Extent& extent) {
    if (!is_elf64_little_endian(extent.read_up_to(0, EI_NIDENT))) return;
    const Elf elf(extent);
    const Section* section = elf.find_section(".nv_fatbin");
    if (section == nullptr) section = elf.find_section("__nv_relfatbin");
    if (section != nullptr) decompress_images(elf.get_bytes(*section), add_image);
  };
  const auto file = tree.open_file(binary.path);
  const Extent file_extent(*file);
  if (binary.format == BinaryFormat::fatbin) {
    decompress_images(file_extent, add_image);
  } else if (binary.format == BinaryFormat::cubin || binary.format == BinaryFormat::ptx) {
    add_image(binary.contents->code.at(0).images.at(0).image,
              file_extent.read_up_to(0, k_max_image_size));
  } else if (binary.format == BinaryFormat::archive) {
    for_each_member(file_extent, add_elf_images);
  } else if (is_portable_executable(file_extent)) {
    if (const auto fatbins = find_windows_fatbins(file_extent)) {
      decompress_images(*fatbins, add_image);
    }
  } else {
    add_elf_images(file_extent);
  }
  return kernels;
}

std::string demangle_name(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return text ? text.get() : name;
}

}  // namespace cuvet
