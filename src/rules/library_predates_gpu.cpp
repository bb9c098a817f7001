#include <ranges>

#include "fixes/install.hpp"
#include "rules/registry.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

std::string format_outdated_code(const CodeUnit& unit, const CodeCompatibility& compatibility) {
  if (!compatibility.documented_limit.empty()) return compatibility.documented_limit;
  Arch newest;
  for (const ModuleGroup& group : unit.modules) {
    for (const ImageStatistics& statistics : group.images) {
      if (statistics.image.kind == ImageKind::cubin) {
        newest = std::max(newest, statistics.image.arch);
      }
    }
  }
  const std::string code = "machine code up to " + newest.get_sm_name();
  return compatibility.no_ptx_module_count == 0
             ? code
             : format_string("{}; {} of {} modules have no PTX", code,
                             compatibility.no_ptx_module_count, compatibility.module_count);
}

void add_outdated_library_fixes(const RootContext& context, const CodeUnit& unit,
                                Finding& finding) {
  const CudaRelease* first_release = find_first_release_supporting({context.gpu.arch.major() * 10});
  if (first_release == nullptr) first_release = find_first_release_supporting(context.gpu.arch);
  const bool needs_new_major = first_release != nullptr && unit.runtime_version &&
                               first_release->version.major() > unit.runtime_version.major();
  if (needs_new_major && context.root.kind != Root::Kind::library) {
    finding.remarks.emplace_back(format_string(
        "installing CUDA {} alongside it changes nothing, because {} loads {} by soname",
        first_release->version.major(), context.root.name, unit.binaries.front()->get_name()));
  }
  const std::string release = first_release == nullptr
                                  ? "a later CUDA"
                                  : "CUDA " + first_release->version.get_text() + " or later";
  context.request_alternative_build(
      finding, (needs_new_major ? "use a build for " : "use the libraries of ") + release);
  if (first_release != nullptr && !needs_new_major && context.software.target->environment &&
      !unit.nvidia_library->wheel.empty()) {
    finding.fixes.back().actions = {
        context.root.from_conda
            ? make_conda_install(context.software,
                                 {"cuda-version>=" + first_release->version.get_text()})
            : make_pip_install(context.software,
                               {format_string("{}-cu{}", unit.nvidia_library->wheel,
                                              first_release->version.major())},
                               {"--upgrade"})};
  }
  std::string newest;
  Strings supported_gpus;
  for (const GpuGeneration& generation : std::views::reverse(get_cuda_table().generations)) {
    if (supported_gpus.size() < 2 && generation.is_listed && !generation.is_tegra &&
        compute_compatibility(unit, generation.arch).support == SupportLevel::native) {
      if (supported_gpus.empty()) newest = generation.name;
      supported_gpus.push_back(generation.examples);
    }
  }
  if (!supported_gpus.empty()) {
    finding.fixes.push_back({.summary = format_string("or keep the software, on a GPU up to {}: {}",
                                                      newest, join(supported_gpus, ", "))});
  }
}

// Installing a missing library does not help if every release with its soname predates the GPU.
void check_missing_outdated_libraries(const RootContext& context) {
  const CudaRelease* first_release = find_first_release_supporting({context.gpu.arch.major() * 10});
  for (const MissingLibrary& missing : context.root.missing_libraries) {
    const Library* library = find_nvidia_library(missing.name);
    if (first_release == nullptr || library == nullptr || library->ignores_gpu_code ||
        library->symptom.empty() || library->jit_versions) {
      continue;
    }
    const Version cuda = infer_cuda_version(context.root, missing.name);
    if (!cuda || cuda.major() >= first_release->version.major()) continue;
    Finding finding{
        .rule_id = RuleId::library_predates_gpu,
        .basis = Basis::documented,
        .summary = format_string("{} needs the {} of CUDA {}, which is older than the GPU",
                                 context.root.name, library->name, cuda.get_text()),
        .evidence = {context.make_gpu_evidence(),
                     {Location::from_file(missing.name),
                      "is missing, and would crash or give wrong numbers"}},
        .symptoms = {library->symptom}};
    context.request_alternative_build(finding, format_string("use a build for CUDA {} or later",
                                                             first_release->version.get_text()));
    return context.report_finding(std::move(finding), missing.feature);
  }
}

}  // namespace

void check_library_predates_gpu(const RootContext& context) {
  check_missing_outdated_libraries(context);
  const bool affects_required_code =
      std::ranges::any_of(context.code_units, [&](const EvaluatedCodeUnit& item) {
        return item.compatibility.support == SupportLevel::predates_gpu &&
               context.is_required(item.unit->feature);
      });
  for (const auto& [unit, compatibility] : context.code_units) {
    if (compatibility.support != SupportLevel::predates_gpu) continue;
    Finding finding{
        .rule_id = RuleId::library_predates_gpu,
        .basis = compatibility.documented_limit.empty() ? Basis::observed : Basis::documented,
        .summary = format_string("{} is older than the GPU: expect a crash or wrong numbers",
                                 unit->get_name()),
        .evidence = {context.make_gpu_evidence(),
                     {context.locate_file(unit->get_main_binary().path),
                      format_outdated_code(*unit, compatibility)}},
        .deduplication_key = context.root.kind == Root::Kind::library || !context.root.cuda
                                 ? context.root.family.key
                                 : context.root.cuda.get_leading_fields(1).get_text(),
        .rank = unit->nvidia_library->rank};
    if (!unit->nvidia_library->symptom.empty()) {
      finding.symptoms.push_back(unit->nvidia_library->symptom);
    }
    if (context.root.framework != nullptr && !context.root.framework->predates_symptom.empty()) {
      finding.symptoms.push_back(context.root.framework->predates_symptom);
    }
    if (compatibility.jit_module_count > 0) {
      Remark& remark = finding.remarks.emplace_back(
          "it may first stall for many minutes while the driver compiles PTX; a larger "
          "CUDA_CACHE_MAXSIZE shortens later stalls, and does not make the results right");
      remark.predicts_stall = true;
    }
    add_outdated_library_fixes(context, *unit, finding);
    // Optional libraries of the same old toolkit are merged into the required library's finding.
    context.report_finding(std::move(finding), affects_required_code ? "" : unit->feature);
  }
}

}  // namespace cuvet
