#include "check/report_builder.hpp"

#include "analysis/visibility.hpp"
#include "check/verify_fixes.hpp"
#include "engine/deduplicate.hpp"
#include "fixes/node_fixes.hpp"
#include "knowledge/rule_docs.hpp"
#include "search/build_recommender.hpp"
#include "support/format.hpp"
#include "support/hostlist.hpp"

namespace cuvet {
namespace {

// The result for one machine, before its findings are merged with those of the others.
struct MachineEvaluation {
  MachineResult result;
  std::vector<Finding> findings;
  std::vector<Unchecked> unchecked;
};

// GPUs that are not visible to the job need not be supported.
Machine restrict_to_visible_gpus(Machine machine, std::span<const Software> software) {
  if (!machine.node) return machine;
  std::vector<const NodeGpu*> gpus;
  for (const Software& item : software) {
    const GpuVisibility visibility =
        compute_visibility(*machine.node, machine.get_variables_or(item.variables.get()));
    for (const NodeGpu* gpu :
         visibility.is_order_guessed ? visibility.accessible_gpus : visibility.visible_gpus) {
      append_unique(gpus, gpu);
    }
  }
  const auto has_known_arch = [](const NodeGpu* gpu) { return gpu->arch.number != 0; };
  if (gpus.empty() || !std::ranges::all_of(gpus, has_known_arch)) return machine;
  machine.gpus = get_distinct_models(gpus);
  machine.unchecked.clear();
  return machine;
}

void add_image_command_remarks(std::vector<Finding>& findings, std::span<const Software> software) {
  const auto is_image = [](const Software& item) {
    return item.target->artifact && item.target->artifact->is_image();
  };
  const auto runs_inside_image = [](const Fix& fix) {
    return !fix.actions.empty() && !fix.needs_root;
  };
  for (Finding& finding : findings) {
    if (std::ranges::all_of(software, is_image) && !finding.roots.empty() &&
        std::ranges::any_of(finding.fixes, runs_inside_image)) {
      finding.remarks.emplace_back("run the commands inside the image, or add them to its recipe");
    }
  }
}

// Returns why `machine` cannot be evaluated: it has no snapshot, or its CPU cannot run `software`.
std::optional<Unchecked> find_skip_reason(const Machine& machine,
                                          std::span<const Software> software) {
  if (!machine.node && machine.gpus.empty() && !machine.unchecked.empty()) {
    return machine.unchecked.front();
  }
  const Cpu cpu = machine.node && machine.variables_override ? machine.node->cpu : Cpu::other;
  for (const Software& item : software) {
    for (const Root& root : item.roots) {
      const Cpu required_cpu =
          item.target->recipe ? item.catalogue.get_cpu() : root.process.get_cpu();
      if (cpu == Cpu::other || required_cpu == Cpu::other || required_cpu == cpu) continue;
      return Unchecked{machine.name,
                       format_string("its CPU is {}, but the software is built for {}",
                                     to_string(cpu), to_string(required_cpu))};
    }
  }
  return std::nullopt;
}

// The rules ran on one unnamed node per group. Removes their --exclude fixes, since the report has
// one for all nodes, and names the affected nodes in the administrator message.
void adapt_finding_to_fleet(Finding& finding) {
  std::erase_if(finding.fixes,
                [](const Fix& fix) { return fix.actions.find<ExcludeNodes>() != nullptr; });
  if (finding.administrator_message.empty()) return;
  finding.administrator_message =
      format_administrator_message(finding, {.hostname = format_hostlist(finding.machines)});
}

class ReportBuilder {
 public:
  ReportBuilder(const CheckRequest& request, std::unique_ptr<Evaluator> evaluator)
      : request_(&request), fix_verifier_(request), recommender_(request.constraints) {
    report_.evaluator = std::move(evaluator);
    for (const Machine& machine : request.machines) {
      const auto& gpus =
          machines_.emplace_back(restrict_to_visible_gpus(machine, report_.get_software())).gpus;
      for (const Gpu& gpu : gpus) {
        if (!std::ranges::contains(requested_gpus_, gpu.name, &Gpu::name)) {
          requested_gpus_.push_back(gpu);
        }
      }
    }
  }

  Report build_report() && {
    for (const Machine& machine : machines_) {
      if (const auto skip_reason = find_skip_reason(machine, report_.get_software())) {
        add_machine_result({{machine, Verdict::unknown}, {}, {*skip_reason}});
      } else {
        add_machine_result(machine.gpus.empty() ? check_machine_without_gpu(machine)
                                                : check_machine(machine, requested_gpus_));
      }
    }
    report_.is_fleet = request_->is_fleet();
    report_.config_file = request_->config_file;
    if (report_.is_fleet) std::ranges::for_each(report_.findings, adapt_finding_to_fleet);
    if (request_->is_survey) add_survey();
    remove_repeated_entries(report_.unchecked);
    sort_by_severity(report_.findings);
    if (report_.is_fleet) {
      std::ranges::stable_sort(report_.findings, std::greater(), [](const Finding& finding) {
        return std::pair(finding.severity, finding.machines.size());
      });
    }
    report_.gpu_support = compute_gpu_support(report_);
    report_.compatibility = compute_compatibility_matrix(report_);
    collect_unused_targets();
    return std::move(report_);
  }

 private:
  MachineEvaluation check_machine(const Machine& machine, std::span<const Gpu> requested_gpus,
                                  bool should_verify_fixes = true) {
    Evaluation evaluation = report_.evaluator->evaluate_machine(machine, requested_gpus);
    std::erase_if(evaluation.diagnostics.findings, [&](const Finding& finding) {
      const auto waiver = std::ranges::find_if(request_->waivers, [&](const Waiver& candidate) {
        return candidate.matches_finding(finding, machine);
      });
      if (waiver != request_->waivers.end()) {
        append_unique(report_.ignored_rules,
                      format_string("{} in {}", to_string(finding.rule_id), waiver->file_pattern));
      }
      return waiver != request_->waivers.end();
    });
    std::vector<Finding> findings = deduplicate_findings(evaluation.diagnostics.findings);
    std::erase_if(findings, [&](const Finding& finding) {
      const bool is_ignored = contains(request_->ignored_rules, finding.rule_id);
      if (is_ignored) append_unique(report_.ignored_rules, std::string(to_string(finding.rule_id)));
      return is_ignored;
    });
    if (should_verify_fixes) {
      for (Finding& finding : findings) {
        recommender_.recommend_builds(finding, report_.get_software(), machine, requested_gpus);
      }
      fix_verifier_.verify_fixes(findings, *report_.evaluator, machine, evaluation.diagnostics);
      add_image_command_remarks(findings, report_.get_software());
    }
    const Verdict verdict = compute_verdict(findings, evaluation.diagnostics.unchecked);
    const auto is_driver_independent_error = [](const Finding& finding) {
      return finding.severity == Severity::error && get_rule_doc(finding.rule_id).depends_on_gpu;
    };
    if (std::ranges::any_of(findings, is_driver_independent_error)) evaluation.minimum_driver = {};
    return {{machine, verdict, evaluation.minimum_driver},
            std::move(findings),
            std::move(evaluation.diagnostics.unchecked)};
  }

  void collect_unused_targets() {
    if (requested_gpus_.empty() || machines_.front().node) return;
    for (const Software& software : report_.get_software()) {
      if (!software.target->artifact) continue;
      for (const TargetSize& size : compute_target_sizes(software, requested_gpus_)) {
        if (!size.is_used) {
          report_.unused_targets.emplace_back(software.target->artifact->name, size);
        }
      }
    }
  }

  // Evaluates every GPU generation and returns the best result, whose faults are the software's
  // own.
  MachineEvaluation survey_generations(Machine machine,
                                       std::vector<MachineResult>& generation_results) {
    std::vector<MachineEvaluation> evaluations;
    for (const GpuGeneration& generation : report_.evaluator->list_generations()) {
      const Gpu gpu{generation.arch.get_sm_name(), generation.arch};
      evaluations.push_back(
          check_machine({.name = gpu.name, .gpus = {gpu}, .driver = machine.driver}, {}, false));
      generation_results.push_back(evaluations.back().result);
    }
    // Ties go to the architecture nearest a common one, so that the fixes apply to most users.
    constexpr int k_common_arch = 86;
    const Machine representative =
        std::ranges::min_element(evaluations, {}, [](const MachineEvaluation& evaluation) {
          const auto fault_count = std::ranges::count_if(
              evaluation.findings,
              [](const Finding& finding) { return finding.severity != Severity::note; });
          return std::tuple(
              evaluation.result.verdict, fault_count,
              std::abs(evaluation.result.machine.gpus[0].arch.number - k_common_arch));
        })->result.machine;
    machine.name = representative.name;
    machine.gpus = representative.gpus;
    return check_machine(machine, {});
  }

  void add_survey() {
    std::vector<MachineResult> generation_results;
    MachineEvaluation best =
        survey_generations({.driver = request_->survey_driver}, generation_results);
    report_.is_survey = true;
    report_.verdict = std::max(report_.verdict, best.result.verdict);
    report_.machines.append_range(generation_results);
    add_findings(std::move(best));
  }

  MachineEvaluation check_machine_without_gpu(const Machine& machine) {
    std::vector<MachineResult> generation_results;
    MachineEvaluation best = survey_generations(machine, generation_results);
    best.result = {machine, std::max(best.result.verdict, Verdict::unknown), {}};
    if (machine.unchecked.empty()) {
      const bool is_wsl = machine.node && machine.node->execution_context.is_wsl;
      best.unchecked.insert(
          best.unchecked.begin(),
          {"the machine", is_wsl ? "WSL shows no NVIDIA GPU: its driver is "
                                   "installed on Windows; or name one with --gpu"
                                 : "no NVIDIA GPU detected; name one with --gpu"});
    }
    return best;
  }

  void add_machine_result(MachineEvaluation evaluation) {
    report_.verdict = std::max(report_.verdict, evaluation.result.verdict);
    MachineResult& result = report_.machines.emplace_back(evaluation.result);
    for (const Finding& finding : evaluation.findings) {
      if (finding.severity != Severity::note) append_unique(result.rule_ids, finding.rule_id);
    }
    const auto unchecked_entry =
        std::ranges::find_if(evaluation.unchecked, &Unchecked::affects_verdict);
    if (result.verdict == Verdict::unknown && unchecked_entry != evaluation.unchecked.end()) {
      result.unknown_reason = unchecked_entry->subject == result.machine.name
                                  ? unchecked_entry->reason
                                  : unchecked_entry->subject + ": " + unchecked_entry->reason;
    }
    add_findings(std::move(evaluation));
  }

  void add_findings(MachineEvaluation evaluation) {
    merge_machine_findings(report_.findings, std::move(evaluation.findings),
                           evaluation.result.machine.get_names());
    report_.unchecked.append_range(evaluation.unchecked);
  }

  const CheckRequest* request_;
  FixVerifier fix_verifier_;
  BuildRecommender recommender_;
  std::vector<Machine> machines_;
  std::vector<Gpu> requested_gpus_;
  Report report_;
};

}  // namespace

std::unique_ptr<Evaluator> resolve_targets(const CheckRequest& request,
                                           const ActionList& pending_actions) {
  ResolveOptions options = request.options;
  options.pending_actions = pending_actions;
  std::vector<Software> software;
  software.reserve(request.targets.size());
  for (const auto& target : request.targets) {
    software.push_back(resolve_software(request.host_files, target, request.variables,
                                        request.catalogue, options));
  }
  return std::make_unique<Evaluator>(std::move(software));
}

Report run_check_request(const CheckRequest& request, std::unique_ptr<Evaluator> evaluator) {
  if (!evaluator) evaluator = resolve_targets(request);
  return ReportBuilder(request, std::move(evaluator)).build_report();
}

}  // namespace cuvet
