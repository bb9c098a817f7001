#include "facts/machine.hpp"

namespace cuvet {

std::vector<Gpu> get_distinct_models(const std::vector<const NodeGpu*>& gpus) {
  std::vector<Gpu> models;
  for (const NodeGpu* gpu : gpus) {
    const bool is_new = !std::ranges::contains(models, gpu->name, &Gpu::name);
    if (is_new && gpu->arch.number != 0) models.push_back({gpu->name, gpu->arch});
  }
  return models;
}

Machine make_machine(std::shared_ptr<const Node> node) {
  const bool has_listed_gpu = std::ranges::any_of(node->gpus, &NodeGpu::is_listed_by_driver);
  Machine machine{.name = node->hostname, .driver = node->driver.version};
  std::vector<const NodeGpu*> gpus;
  for (const NodeGpu& gpu : node->gpus) {
    if (has_listed_gpu && !gpu.is_listed_by_driver) continue;
    gpus.push_back(&gpu);
    if (gpu.arch.number != 0) continue;
    append_unique(
        machine.unchecked,
        {gpu.name,
         "this GPU is not in the GPU table; pass its name or compute capability to --gpu"});
  }
  machine.gpus = get_distinct_models(gpus);
  machine.node = std::move(node);
  return machine;
}

}  // namespace cuvet
