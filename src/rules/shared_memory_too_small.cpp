#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

bool may_use_nccl(const Software& software) {
  if (software.target->is_machine_only()) return true;
  return std::ranges::any_of(software.roots, [](const Root& root) {
    return std::ranges::any_of(get_framework_table().nccl_libraries, [&](const std::string& stem) {
      return root.process.find_by_stem(stem).has_value();
    });
  });
}

}  // namespace

// /dev/shm matters to NCCL only with several GPUs, and locked memory only with several nodes.
// Otherwise each finding is a note.
void check_shared_memory_too_small(const NodeContext& context) {
  constexpr uint64_t k_docker_default_bytes = uint64_t{64} << 20;
  const size_t gpu_count = context.visibility.visible_gpus.size();
  if (gpu_count == 0 || !may_use_nccl(context.software)) return;

  if (context.node.shared_memory_bytes != 0 &&
      context.node.shared_memory_bytes <= k_docker_default_bytes) {
    const bool affects_nccl =
        gpu_count > 1 && context.variables.get_value("NCCL_SHM_DISABLE") != "1";
    Finding finding{.rule_id = RuleId::shared_memory_too_small,
                    .severity = affects_nccl ? Severity::warning : Severity::note,
                    .summary = format_string(
                        "/dev/shm has {}, which is too little for {}",
                        format_byte_size(context.node.shared_memory_bytes),
                        affects_nccl ? "NCCL between GPUs" : "data loaders with worker processes"),
                    .evidence = {{Location::from_file("/dev/shm"),
                                  format_byte_size(context.node.shared_memory_bytes)}},
                    .symptoms = {"Error while creating shared memory segment",
                                 "Unexpected bus error encountered in worker"},
                    .deduplication_key = "/dev/shm"};
    add_node_fixes(finding, context.node, NodeFixId::enlarge_shm);
    context.report_finding(std::move(finding));
  }
  if (context.node.locked_memory_limit &&
      *context.node.locked_memory_limit <= k_docker_default_bytes &&
      context.variables.get_value("NCCL_IB_DISABLE") != "1") {
    const bool affects_nccl = parse_integer(context.variables.get_value("SLURM_JOB_NUM_NODES")) > 1;
    Finding finding{
        .rule_id = RuleId::shared_memory_too_small,
        .severity = affects_nccl ? Severity::warning : Severity::note,
        .summary = format_string(
            "only {} of memory may be locked, which is too little for NCCL over InfiniBand",
            format_byte_size(*context.node.locked_memory_limit)),
        .evidence = {{"ulimit -l", std::to_string(*context.node.locked_memory_limit / 1024)}},
        .symptoms = {"Call to ibv_reg_mr failed with error Cannot allocate memory"},
        .deduplication_key = "memlock"};
    add_node_fixes(finding, context.node, NodeFixId::raise_memlock_limit);
    context.report_finding(std::move(finding));
  }
}

}  // namespace cuvet
