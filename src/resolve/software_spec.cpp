#include "resolve/software_spec.hpp"

#include "knowledge/cuda.hpp"

namespace cuvet {

std::vector<CodeImage> list_nvidia_library_images(const Version& cuda) {
  const std::vector<Arch>& targets = get_cuda_release(cuda).targets;
  std::vector<CodeImage> images;
  images.reserve(targets.size() + 1);
  for (const Arch target : targets) images.push_back({.arch = target});
  images.push_back({.kind = ImageKind::ptx, .arch = {std::ranges::max(targets).number}});
  return images;
}

const ToolSpec& get_standalone_tool(Component compiler) {
  static const std::map<Component, ToolSpec> k_tools{
      {Component::nvcc, {.name = "nvcc"}},
      {Component::ptxas, {.name = "ptxas"}},
      {Component::nvrtc, {.name = "NVRTC", .library = "libnvrtc"}}};
  return k_tools.at(compiler);
}

}  // namespace cuvet
