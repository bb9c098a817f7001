#include <bit>

#include "fixes/replace.hpp"
#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr uint64_t k_min_default_cache_bytes = uint64_t{256} << 20;
constexpr uint64_t k_max_cache_bytes = uint64_t{4} << 30;

// Compiled code was measured at 1.5 times the size of its PTX.
void add_jit_cache_advice(const RootContext& context, uint64_t ptx_bytes, Finding& finding) {
  const uint64_t required_bytes = std::bit_ceil(std::min(ptx_bytes, k_max_cache_bytes / 2) * 2);
  const std::string configured_size = context.get_variables().get_value("CUDA_CACHE_MAXSIZE");
  const uint64_t available_bytes = configured_size.empty()
                                       ? k_min_default_cache_bytes
                                       : std::strtoull(configured_size.c_str(), nullptr, 10);
  if (context.get_variables().get_value("CUDA_CACHE_DISABLE") == "1") {
    finding.remarks.emplace_back("CUDA_CACHE_DISABLE=1 makes every start compile it again");
    finding.fixes.push_back({.summary = "or enable the JIT cache",
                             .actions = {UnsetVariable{"CUDA_CACHE_DISABLE"}},
                             .skips_verification = true});
  } else if (required_bytes <= available_bytes) {
    finding.remarks.emplace_back(format_string(
        "the result needs up to {} and fits the driver's cache, so only the first start waits",
        format_byte_size(required_bytes)));
  } else {
    finding.remarks.emplace_back(format_string(
        "the result needs up to {} of the driver's cache, which {}; what does not fit is compiled "
        "at every start",
        format_byte_size(required_bytes),
        configured_size.empty() ? "is 256 MiB or 1 GiB by default"
                                : "is set to " + format_byte_size(available_bytes)));
    finding.fixes.push_back(
        {.summary = "or enlarge the JIT cache",
         .actions = {SetVariable{"CUDA_CACHE_MAXSIZE", std::to_string(required_bytes)}},
         .skips_verification = true});
  }
}

std::string format_jit_duration(uint64_t ptx_bytes) {
  const uint64_t seconds = ptx_bytes / get_cuda_table().jit_bytes_per_second;
  if (seconds < 2) return "a second at most";
  return "up to about " + (seconds < 120 ? format_count(seconds, "second")
                                         : format_count((seconds + 30) / 60, "minute"));
}

}  // namespace

void check_ptx_jit_only(const RootContext& context) {
  std::map<std::string, std::vector<const EvaluatedCodeUnit*>> units_by_feature;
  for (const EvaluatedCodeUnit& item : context.code_units) {
    if (item.compatibility.support == SupportLevel::jit) {
      units_by_feature[item.unit->feature].push_back(&item);
    }
  }
  for (const auto& [feature, items] : units_by_feature) {
    Finding finding{.rule_id = RuleId::ptx_jit_only,
                    .severity = Severity::warning,
                    .evidence = {context.make_gpu_evidence()},
                    .symptoms = {"no message: the first GPU call just takes long"}};
    uint64_t ptx_bytes = 0;
    for (const EvaluatedCodeUnit* item : items) {
      ptx_bytes += item->compatibility.ptx_bytes;
      finding.evidence.push_back(
          {context.locate_file(item->unit->get_main_binary().path), item->unit->format_targets()});
      // The PTX size is unknown for synthesized binaries.
      if (item->compatibility.ptx_bytes == 0) continue;
      finding.evidence.back().text += format_string(
          "; {} of PTX to compile, in {}", format_byte_size(item->compatibility.ptx_bytes),
          format_count(item->compatibility.jit_module_count, "module"));
    }
    const bool is_whole_root =
        feature.empty() && (items.size() > 1 || items[0]->unit->nvidia_library == nullptr);
    finding.summary = format_string("{} runs only after the driver has compiled {} PTX",
                                    is_whole_root ? context.root.name : items[0]->unit->get_name(),
                                    ptx_bytes == 0 ? "its" : format_byte_size(ptx_bytes) + " of");
    if (!context.policy.cubins_disabled_by.empty()) {
      finding.fixes.push_back(make_unset_variable_fix("let the driver use the machine code",
                                                      context.policy.cubins_disabled_by));
    } else if (feature.empty()) {
      const bool needs_rebuild = items[0]->unit->nvidia_library == nullptr &&
                                 (context.root.framework == nullptr || context.root.base);
      context.request_alternative_build(finding, needs_rebuild
                                                     ? ""
                                                     : "use a later build, with machine code for " +
                                                           context.gpu.arch.get_sm_name());
      if (needs_rebuild) {
        finding.fixes.push_back(
            make_rebuild_fix(context.software, context.root, context.requested_gpus));
      }
    }
    if (ptx_bytes > 0) {
      finding.remarks.emplace_back("compiling it takes " + format_jit_duration(ptx_bytes));
      add_jit_cache_advice(context, ptx_bytes, finding);
    }
    context.report_finding(std::move(finding), feature);
  }
}

}  // namespace cuvet
