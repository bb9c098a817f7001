#include "inspect/inspection.hpp"

namespace cuvet {

InspectedFile make_inspected_file(std::string path, Binary binary) {
  InspectedFile file{.path = std::move(path), .binary = std::move(binary)};
  if (!file.binary.contents) return file;
  // Sort order within a section: cubins, then PTX, then other kinds.
  std::map<std::tuple<std::string, bool, ImageKind, Arch>, CodeRow> rows;
  for (const ModuleGroup& group : file.binary.contents->code) {
    file.module_count += group.module_count;
    for (const ImageStatistics& statistics : group.images) {
      const CodeImage& image = statistics.image;
      CodeRow& row = rows[{group.section, image.kind != ImageKind::cubin, image.kind, image.arch}];
      if (row.total.count == 0) row = {group.section, group.storage, {.image = image}};
      row.total.add(statistics);
      row.total.image.isa = std::max(row.total.image.isa, image.isa);
      append_unique(row.codecs, image.codec);
    }
  }
  for (auto& [key, row] : rows) {
    std::ranges::sort(row.codecs);
    file.code_rows.push_back(std::move(row));
  }
  if (!file.code_rows.empty()) file.gpu_support = compute_gpu_support(file.binary);
  return file;
}

std::vector<KernelRow> make_kernel_rows(KernelCodeSizes kernels, const std::vector<Gpu>& gpus) {
  std::vector<KernelRow> rows;
  while (!kernels.empty()) {
    auto kernel = kernels.extract(kernels.begin());
    KernelRow& row =
        rows.emplace_back(KernelRow{std::move(kernel.key()), std::move(kernel.mapped())});
    for (const auto& [image, size] : row.sizes) row.total_bytes += size;
    for (const Gpu& gpu : gpus) {
      if (std::ranges::none_of(row.sizes, [&](const auto& entry) {
            return can_run_on_gpu(entry.first, gpu.arch);
          })) {
        row.unsupported_gpus.push_back(gpu.name);
      }
    }
  }
  std::ranges::stable_sort(rows, std::greater(), [](const KernelRow& row) {
    return std::pair(!row.unsupported_gpus.empty(), row.total_bytes);
  });
  return rows;
}

}  // namespace cuvet
