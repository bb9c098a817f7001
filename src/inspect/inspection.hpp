#pragma once

#include "binary/kernels.hpp"
#include "check/gpu_support.hpp"

// The result of `cuvet inspect`.
namespace cuvet {

// A file's images of one kind and target in one section.
struct CodeRow {
  std::string section;
  ModuleStorage storage = ModuleStorage::registered;
  ImageStatistics total;  // `total.image.isa` is the newest ISA version among the images
  std::vector<Codec> codecs;
};

struct KernelRow {
  std::string symbol;
  std::map<CodeImage, uint64_t> sizes;
  uint64_t total_bytes = 0;
  Strings unsupported_gpus;  // the --gpu names for which the kernel has no code
};

struct InspectedFile {
  std::string path;  // as given on the command line
  Binary binary;
  std::vector<CodeRow> code_rows;
  uint64_t module_count = 0;
  std::vector<GenerationSupport> gpu_support;
  std::optional<std::vector<KernelRow>> kernels;
};

struct Inspection {
  std::vector<InspectedFile> files;
  std::vector<Unchecked> unchecked;
};

InspectedFile make_inspected_file(std::string path, Binary binary);
// Sorts kernels that lack code for one of `gpus` first, then by descending size.
std::vector<KernelRow> make_kernel_rows(KernelCodeSizes kernels, const std::vector<Gpu>& gpus);

}  // namespace cuvet
