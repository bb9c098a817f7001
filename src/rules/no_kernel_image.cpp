#include "fixes/install.hpp"
#include "fixes/replace.hpp"
#include "fixes/variables.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_no_kernel_image_symptom =
    "no kernel image is available for execution on the device";

// If only the library dropped the GPU, an earlier release of that library is the smallest change.
void add_earlier_release_fix(const RootContext& context, const CodeUnit& unit, Finding& finding) {
  const GpuRange* range = find_gpu_range(unit.nvidia_library->gpus, unit.version);
  const Version cuda = infer_cuda_version(context.root, unit.binaries.front()->get_name());
  if (range == nullptr || !range->versions.get_lower_bound() ||
      unit.nvidia_library->wheel.empty() || !cuda) {
    return;
  }
  const Version limit = range->versions.get_lower_bound();
  const bool was_supported =
      std::ranges::any_of(unit.nvidia_library->gpus, [&](const GpuRange& other) {
        return other.oldest <= context.gpu.arch &&
               other.versions.contains(Version(limit.major(), limit.minor() - 1));
      });
  if (!was_supported || context.root.cudnn >= limit ||
      !contains(get_cuda_release(cuda).targets, context.gpu.arch)) {
    return;
  }
  const std::string bound = "<" + limit.get_text();
  finding.fixes.push_back(
      {.summary = format_string("install the last {} that supports it", unit.nvidia_library->name),
       .actions = {
           context.root.from_conda
               ? make_conda_install(context.software, {unit.nvidia_library->conda_package + bound})
               : make_pip_install(context.software,
                                  {format_string("{}-cu{}{}", unit.nvidia_library->wheel,
                                                 cuda.major(), bound)})}});
}

void add_kernel_image_fixes(const RootContext& context, const CodeUnit& unit, Finding& finding) {
  const SupportLevel default_support = compute_compatibility(unit, context.gpu.arch).support;
  if (default_support == SupportLevel::native || default_support == SupportLevel::jit) {
    const std::string& variable = context.policy.cubins_disabled_by.empty()
                                      ? context.policy.ptx_disabled_by
                                      : context.policy.cubins_disabled_by;
    finding.evidence.push_back(
        {Location::from_variable(variable), "disables the code that would run"});
    finding.fixes.push_back(
        make_unset_variable_fix("let the driver use all available code", variable));
    return;
  }
  if (unit.nvidia_library != nullptr) add_earlier_release_fix(context, unit, finding);
  const CudaRelease* last_release = find_last_release_supporting(context.gpu.arch);
  if (unit.nvidia_library == nullptr && (context.root.framework == nullptr || context.root.base)) {
    if (context.root.base) context.request_alternative_build(finding);
    finding.fixes.push_back(
        make_rebuild_fix(context.software, context.root, context.requested_gpus));
  } else if (unit.nvidia_library == nullptr) {
    context.request_alternative_build(
        finding, format_string("build {} from source for {}", context.root.framework->name,
                               context.gpu.arch.get_sm_name()));
  } else if (finding.fixes.empty() && last_release != nullptr) {
    context.request_alternative_build(
        finding, format_string("use an earlier {}, from CUDA {} at the latest",
                               unit.nvidia_library->name, last_release->version.get_text()));
  } else {
    context.request_alternative_build(finding);
  }
}

void check_minimum_capability(const RootContext& context) {
  const GpuRange* range = context.root.framework == nullptr
                              ? nullptr
                              : find_gpu_range(context.root.framework->gpus, context.root.version);
  if (range == nullptr || context.gpu.arch >= range->oldest) return;
  context.report_finding(
      {.rule_id =
           context.is_required("") ? RuleId::no_kernel_image : RuleId::gpu_feature_unsupported,
       .basis = Basis::documented,
       .summary = format_string("{} needs compute capability {} or later", context.root.name,
                                range->oldest.format_dotted()),
       .evidence = {context.make_gpu_evidence()},
       .fixes = {{.summary = format_string("use a newer GPU, or stop using {}",
                                           context.root.framework->name)}},
       .rank = -1},
      "");
}

}  // namespace

void check_no_kernel_image(const RootContext& context) {
  check_minimum_capability(context);
  for (const auto& [unit, compatibility] : context.code_units) {
    if (compatibility.support != SupportLevel::unsupported || !context.is_required(unit->feature)) {
      continue;
    }
    const uint64_t supported_count =
        compatibility.native_module_count + compatibility.jit_module_count;
    const bool is_partial = supported_count > 0 && compatibility.documented_limit.empty();
    const std::string subject =
        unit->nvidia_library == nullptr ? context.root.name : unit->get_name();
    Finding finding{
        .rule_id = RuleId::no_kernel_image,
        .basis = compatibility.documented_limit.empty() ? Basis::observed : Basis::documented,
        .summary =
            format_string("{} has no code for this GPU{}", subject,
                          is_partial ? format_string(" in {} of {} modules",
                                                     compatibility.module_count - supported_count,
                                                     compatibility.module_count)
                                     : ""),
        .evidence = {context.make_gpu_evidence(),
                     {context.locate_file(unit->get_main_binary().path),
                      compatibility.documented_limit.empty() ? unit->format_targets()
                                                             : compatibility.documented_limit}},
        .symptoms = {std::string(k_no_kernel_image_symptom)},
        // A framework and its extensions, or the libraries of one toolkit, are one build.
        .deduplication_key = context.root.framework != nullptr || unit->nvidia_library != nullptr
                                 ? context.root.family.key
                                 : context.root.get_key(),
        .rank = unit->nvidia_library != nullptr ? unit->nvidia_library->rank : 0};
    add_kernel_image_fixes(context, *unit, finding);
    context.report_finding(std::move(finding), "");
  }
}

}  // namespace cuvet
