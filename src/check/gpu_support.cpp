#include "check/gpu_support.hpp"

#include <array>
#include <set>

#include "analysis/driver_requirements.hpp"
#include "check/report_builder.hpp"
#include "engine/deduplicate.hpp"
#include "knowledge/rule_docs.hpp"

namespace cuvet {
namespace {

bool has_gpu_root(const Software& software) {
  return std::ranges::any_of(
      software.roots, [](const Root& root) { return !root.is_cpu_only && root.feature.empty(); });
}

bool is_driver_in_range(const GenerationSupport& row, const Version& driver) {
  const int last_branch = row.generation.last_driver_branch;
  return driver.is_at_least(row.minimum_driver.driver) &&
         (last_branch == 0 || driver.major() <= last_branch);
}

std::string get_example_gpu_name(const GpuGeneration& generation) {
  return std::string(split(generation.examples, ",")[0]);
}

std::string get_column_name(const Machine& machine, const Gpu& gpu) {
  if (machine.node) return machine.name;
  const GpuGeneration* generation = find_generation(gpu.arch);
  const bool is_unnamed = gpu.name == gpu.arch.get_sm_name() && generation != nullptr;
  return is_unnamed ? get_example_gpu_name(*generation) : gpu.name;
}

std::vector<CompatibilityMatrix::Column> make_matrix_columns(const Report& report) {
  std::vector<CompatibilityMatrix::Column> columns;
  for (const auto& result : report.machines) {
    for (const Gpu& gpu : result.machine.gpus) {
      if (!report.is_fleet) {
        columns.push_back({get_column_name(result.machine, gpu), gpu.arch, result.verdict});
      } else if (!std::ranges::contains(columns, gpu.name, &CompatibilityMatrix::Column::name)) {
        columns.push_back({gpu.name, gpu.arch});
      }
    }
  }
  if (!columns.empty()) return columns;
  for (const GpuGeneration& generation : report.evaluator->list_generations()) {
    columns.push_back({get_example_gpu_name(generation), generation.arch});
  }
  return columns;
}

void append_matrix_rows(CompatibilityMatrix& matrix, const Software& software) {
  const ImagePolicy policy = ImagePolicy::from_variables(*software.variables);
  std::set<const Binary*> listed_binaries;
  // The parts of one library usually yield rows that differ only in `path`.
  std::set<std::tuple<std::string, std::string, std::vector<SupportLevel>>> row_keys;
  for (const Root& root : software.roots) {
    for (const CodeUnit& unit : collect_code_units(root)) {
      if (compute_compatibility(unit, {}).support == SupportLevel::no_code ||
          !listed_binaries.insert(&unit.get_main_binary()).second) {
        continue;
      }
      CompatibilityMatrix::Row row{.name = unit.get_name(),
                                   .path = software.format_path(unit.get_main_binary().path),
                                   .root_name = root.name,
                                   .feature = root.feature.empty() ? unit.feature : root.feature};
      for (const CompatibilityMatrix::Column& column : matrix.columns) {
        row.support_levels.push_back(compute_compatibility(unit, column.arch, policy).support);
      }
      const std::string& used_by = row.feature.empty() ? row.root_name : row.feature;
      if (row_keys.emplace(row.name, used_by, row.support_levels).second) {
        matrix.rows.push_back(std::move(row));
      }
    }
  }
}

}  // namespace

std::vector<GenerationSupport> compute_gpu_support(const Report& report) {
  const Evaluator& evaluator = *report.evaluator;
  const Version driver =
      report.machines.empty() ? Version() : report.machines.back().machine.driver;
  std::vector<GenerationSupport> rows;
  if (std::ranges::none_of(evaluator.get_software(), has_gpu_root)) return rows;
  for (const GpuGeneration& generation : evaluator.list_generations()) {
    Evaluation result =
        evaluator.evaluate_machine({.gpus = {{generation.arch.get_sm_name(), generation.arch}}});
    // An unchecked input may be the only incompatible one, so no row would be reliable.
    if (std::ranges::any_of(result.diagnostics.unchecked, &Unchecked::affects_verdict)) return {};
    GenerationSupport row{generation, SupportLevel::native,
                          generation.is_tegra ? MinimumDriver() : result.minimum_driver};
    sort_by_severity(result.diagnostics.findings);
    for (const Finding& finding : result.diagnostics.findings) {
      if (finding.severity == Severity::note || row.rule) continue;
      if (get_rule_doc(finding.rule_id).excludes_generation) {
        row = {generation, SupportLevel::unsupported, {}, finding.rule_id};
      }
      if (finding.rule_id == RuleId::ptx_jit_only) {
        row = {generation, SupportLevel::jit, row.minimum_driver, finding.rule_id};
      }
    }
    if (driver && !is_driver_in_range(row, driver)) row.rejected_driver = driver;
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<GenerationSupport> compute_gpu_support(const Binary& binary) {
  const CodeUnit unit({&binary}, "");
  const Version cuda = find_required_cuda(binary.linkage.needed);
  std::vector<GenerationSupport> rows;
  for (const GpuGeneration& generation : list_gpu_generations({&unit}, binary.cpu)) {
    const CodeCompatibility compatibility = compute_compatibility(unit, generation.arch);
    if (compatibility.support == SupportLevel::no_code) return {};
    const MinimumDriver minimum_driver =
        std::max({compute_minimum_driver(compute_driver_requirements(unit, compatibility)),
                  compute_minimum_driver(compute_driver_requirements(Gpu{"", generation.arch})),
                  cuda ? get_minimum_runtime_driver(cuda) : MinimumDriver()});
    GenerationSupport row{generation, SupportLevel::native,
                          generation.is_tegra ? MinimumDriver() : minimum_driver};
    if (compatibility.support == SupportLevel::jit) {
      row = {generation, SupportLevel::jit, row.minimum_driver, RuleId::ptx_jit_only};
    }
    if (generation.last_driver_branch != 0 &&
        minimum_driver.driver.major() > generation.last_driver_branch) {
      row = {generation, SupportLevel::unsupported, {}, RuleId::driver_too_old};
    }
    if (compatibility.support == SupportLevel::predates_gpu) {
      row = {generation, SupportLevel::unsupported, {}, RuleId::library_predates_gpu};
    }
    if (compatibility.support == SupportLevel::unsupported) {
      row = {generation, SupportLevel::unsupported, {}, RuleId::no_kernel_image};
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

CompatibilityMatrix compute_compatibility_matrix(const Report& report) {
  CompatibilityMatrix matrix{.columns = make_matrix_columns(report)};
  for (const Software& software : report.get_software()) append_matrix_rows(matrix, software);
  return matrix;
}

}  // namespace cuvet
