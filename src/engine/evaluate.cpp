#include "engine/evaluate.hpp"

#include <set>

#include "analysis/image_requirements.hpp"
#include "engine/run_rules.hpp"
#include "knowledge/gpus.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// Returns `machine` with its driver version raised to that of a usable forward-compatibility
// library.
Machine apply_forward_compatibility(const Software& software, const DriverSearch* search,
                                    Machine machine) {
  const auto image_requirements = find_image_requirements(software);
  const auto can_use_compat_driver = [&](const Gpu& gpu) {
    return get_market_segment(gpu) == MarketSegment::data_centre &&
           image_requirements->is_met_by(gpu, machine.driver);
  };
  if (image_requirements && machine.driver &&
      std::ranges::all_of(machine.gpus, can_use_compat_driver)) {
    machine.driver = std::max(machine.driver, image_requirements->compat_driver);
  }
  if (!machine.node || search == nullptr) return machine;
  const DriverFile* libcuda = find_libcuda(machine, *search);
  if (libcuda == nullptr || !libcuda->is_compat() || libcuda->version <= machine.driver) {
    return machine;
  }
  const GpuVisibility visibility =
      compute_visibility(*machine.node, machine.get_variables_or(software.variables.get()));
  const DriverCompatibility pairing =
      compute_driver_compatibility(*libcuda, *machine.node, visibility);
  if (pairing == DriverCompatibility::forward_compatible ||
      pairing == DriverCompatibility::unknown) {
    machine.driver = libcuda->version;
  }
  return machine;
}

void demote_suspected_errors(const Software& software, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const bool belongs_to_software =
        !finding.roots.empty() &&
        std::ranges::contains(software.roots, finding.roots.front(), &Root::name);
    if (belongs_to_software && finding.basis == Basis::suspected) {
      finding.severity = std::min(finding.severity, Severity::warning);
    }
  }
}

void cite_variable_origins(const Recipe& recipe, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    for (Evidence& evidence : finding.evidence) {
      if (evidence.location.kind != Location::Kind::variable) continue;
      const Evidence* origin = find_map_value(recipe.variable_origins, evidence.location.name);
      if (origin == nullptr) continue;
      evidence = *origin;
      finding.basis = Basis::documented;
      for (Fix& fix : finding.fixes) {
        if (!can_verify(fix) || fix.actions.find<SetDriver>() != nullptr) continue;
        fix.summary += ", in place of " + to_string(origin->location);
        fix.syntax = get_command_syntax(recipe);
      }
    }
  }
}

}  // namespace

std::vector<GpuGeneration> list_gpu_generations(const std::vector<const CodeUnit*>& code_units,
                                                Cpu cpu) {
  std::set<int> targets;
  for (const CodeUnit* unit : code_units) {
    for (const ModuleGroup& group : unit->modules) {
      for (const ImageStatistics& statistics : group.images) {
        targets.insert(statistics.image.arch.number);
      }
    }
  }
  std::vector<GpuGeneration> generations;
  for (const GpuGeneration& generation : get_cuda_table().generations) {
    const bool is_targeted =
        targets.contains(generation.arch.number) || targets.contains(generation.former_arch.number);
    // A standalone GPU code file has no host CPU.
    const bool can_be_tegra = cpu == Cpu::aarch64 || (cpu == Cpu::other && is_targeted);
    if (generation.is_listed && (!generation.is_tegra || can_be_tegra)) {
      generations.push_back(generation);
    }
  }
  for (const int number : targets) {
    if (number > get_cuda_table().generations.back().arch.number) {
      generations.push_back({.arch = {number}, .name = "newer"});
    }
  }
  return generations;
}

Evaluator::Evaluator(std::vector<Software> software) : software_(std::move(software)) {
  for (const Software& item : software_) {
    coverage_.append_range(compute_coverage(item));
    std::map<std::string, const DriverSearch*> searches;
    for (const DriverSearch& search : item.driver_searches) {
      searches.emplace(search.root_name, &search);
    }
    std::map<std::string, size_t> group_indices;
    for (const Root& root : item.roots) {
      const size_t index =
          root.variant_key.empty()
              ? variant_groups_.size()
              : group_indices.try_emplace(root.variant_key, variant_groups_.size()).first->second;
      if (index == variant_groups_.size()) variant_groups_.emplace_back();
      variant_groups_[index].push_back(
          {&item, &root, searches[root.name], collect_code_units(root)});
    }
  }
}

std::vector<GpuGeneration> Evaluator::list_generations() const {
  std::vector<const CodeUnit*> code_units;
  Cpu cpu = Cpu::other;
  for (const auto& group : variant_groups_) {
    for (const PreparedRoot& prepared_root : group) {
      cpu = std::max(cpu, prepared_root.root->process.get_cpu());
      for (const CodeUnit& unit : prepared_root.code_units) code_units.push_back(&unit);
    }
  }
  return list_gpu_generations(code_units, cpu);
}

void Evaluator::evaluate_variants(const std::vector<PreparedRoot>& group, const Machine& machine,
                                  const Gpu& gpu, std::span<const Gpu> requested_gpus,
                                  const RuleInputs& inputs, Evaluation& combined) {
  std::vector<Evaluation> results(group.size());
  for (size_t index = 0; index < group.size(); ++index) {
    const auto& [software, root, driver_search, code_units] = group[index];
    Diagnostics& output = results[index].diagnostics;
    const Machine effective_machine =
        apply_forward_compatibility(*software, driver_search, machine);
    const TargetContext target_context(*software, inputs, output);
    const RootContext context(target_context, *root, code_units, effective_machine, gpu,
                              requested_gpus.empty() ? std::span(&gpu, 1) : requested_gpus);
    run_root_rules(context,
                   inputs.compile_target ? RootRuleSelection::for_gpu : RootRuleSelection::all,
                   output);
    if (const std::optional<Gpu>& target = inputs.compile_target) {
      run_root_rules({target_context, *root, code_units, effective_machine, *target, {&*target, 1}},
                     RootRuleSelection::for_compile_target, output);
    }
    if (root->feature.empty() && inputs.get_confidence({Input::binaries}) != Confidence::absent) {
      results[index].minimum_driver = compute_minimum_driver(context.driver_requirements);
    }
  }
  Evaluation& best = *std::ranges::min_element(results, {}, [](const Evaluation& result) {
    const Diagnostics& diagnostics = result.diagnostics;
    return std::tuple(compute_verdict(diagnostics.findings, diagnostics.unchecked),
                      diagnostics.findings.size(), result.minimum_driver);
  });
  std::ranges::move(best.diagnostics.findings, std::back_inserter(combined.diagnostics.findings));
  combined.diagnostics.unchecked.append_range(best.diagnostics.unchecked);
  combined.minimum_driver = std::max(combined.minimum_driver, best.minimum_driver);
}

Evaluation Evaluator::evaluate_machine(const Machine& machine, std::span<const Gpu> requested_gpus,
                                       const RuleInputs& inputs) const {
  Evaluation combined{.diagnostics = {.unchecked = machine.unchecked}};
  Diagnostics& output = combined.diagnostics;
  output.unchecked.append_range(coverage_);
  for (const Software& software : software_) run_target_rules(software, inputs, output);

  const std::span<const Gpu> gpus =
      inputs.placeholder_gpu ? std::span(&*inputs.placeholder_gpu, 1) : machine.gpus;
  for (const Gpu& gpu : gpus) {
    for (const auto& group : variant_groups_) {
      evaluate_variants(group, machine, gpu, requested_gpus, inputs, combined);
    }
  }
  remove_repeated_entries(output.unchecked);

  for (const Software& software : software_) {
    run_node_rules(software, machine, combined.minimum_driver, inputs, output);
    if (!software.target->recipe) continue;
    cite_variable_origins(*software.target->recipe, output.findings);
    if (has_uncertain_version(software)) demote_suspected_errors(software, output.findings);
  }
  return combined;
}

}  // namespace cuvet
