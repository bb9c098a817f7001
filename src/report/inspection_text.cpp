#include "report/inspection_text.hpp"

#include "report/check_text.hpp"
#include "report/gpu_support_text.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_binary_summary(const Binary& binary) {
  Strings properties{std::string(to_string(binary.format))};
  if (binary.cpu != Cpu::other) properties.emplace_back(to_string(binary.cpu));
  properties.push_back(format_byte_size(binary.size));
  if (binary.version) properties.push_back("version " + binary.version.get_text());
  if (binary.contents && binary.contents->runtime_version) {
    const bool is_runtime = get_library_stem(binary.get_name()) == "libcudart";
    properties.push_back(format_string("CUDA runtime {}{}",
                                       binary.contents->runtime_version.get_text(),
                                       is_runtime ? "" : " linked in"));
  }
  for (const std::string& name : binary.linkage.needed) {
    if (get_library_stem(name) == "libcudart") properties.push_back("needs " + name);
  }
  return join(properties, ", ");
}

std::string format_code_remarks(const CodeRow& row) {
  Strings remarks;
  const int isa = row.total.image.isa;
  if (isa != 0) remarks.push_back("ISA " + format_isa_version(isa));
  for (const Codec codec : row.codecs) {
    if (codec != Codec::none) remarks.emplace_back(to_string(codec));
  }
  if (row.storage == ModuleStorage::relocatable) remarks.emplace_back("relocatable");
  return join(remarks, ", ");
}

void write_kernels(TerminalWriter& writer, const std::vector<KernelRow>& kernels) {
  writer.write_blank_line();
  writer.write_paragraph({"  "}, {{format_count(kernels.size(), "kernel"), TextStyle::bold}});
  for (const KernelRow& kernel : kernels) {
    Strings sizes;
    for (const auto& [image, size] : kernel.sizes) {
      sizes.push_back(image.get_target_name() + " " + format_byte_size(size));
    }
    writer.write_verbatim({"  ", demangle_name(kernel.symbol)});
    writer.write_paragraph({"      "},
                           {{kernel.unsupported_gpus.empty()
                                 ? ""
                                 : "none for " + format_list(kernel.unsupported_gpus) + "; ",
                             TextStyle::error},
                            {join(sizes, ", "), TextStyle::dim}});
  }
}

void write_inspected_file(TerminalWriter& writer, const InspectedFile& file) {
  writer.write_blank_line();
  writer.write_paragraph({{file.path, TextStyle::bold}, ": " + format_binary_summary(file.binary)});
  if (file.code_rows.empty()) return writer.write_paragraph({"  "}, {"no GPU code"});

  std::vector<StyledLine> rows{{}};
  for (const char* title : {"Section", "Kind", "Target", "Images", "Unpacked", ""}) {
    rows[0].emplace_back(title, TextStyle::bold);
  }
  for (const CodeRow& row : file.code_rows) {
    const CodeImage& image = row.total.image;
    rows.push_back({row.section.empty() ? "-" : row.section,
                    image.get_kind_name(),
                    image.get_target_name(),
                    std::to_string(row.total.count),
                    format_byte_size(row.total.uncompressed_bytes),
                    {format_code_remarks(row), TextStyle::dim}});
  }
  writer.write_blank_line();
  writer.write_table(2, rows, "lllrr");
  writer.write_blank_line();
  if (file.gpu_support.empty()) {
    return writer.write_paragraph({"  "},
                                  {"None of this code determines which GPUs are supported."});
  }
  write_support_table(writer, file.gpu_support);
}

}  // namespace

void write_inspection(TerminalWriter& writer, const Inspection& inspection) {
  for (const InspectedFile& file : inspection.files) {
    if (file.binary.error.empty()) write_inspected_file(writer, file);
    if (file.kernels && !file.code_rows.empty()) write_kernels(writer, *file.kernels);
  }
  write_unchecked(writer, inspection.unchecked, true);
}

}  // namespace cuvet
