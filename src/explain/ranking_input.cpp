#include "explain/ranking_input.hpp"

#include <utility>

#include "analysis/driver_requirements.hpp"
#include "engine/deduplicate.hpp"
#include "engine/evaluate.hpp"
#include "knowledge/causes.hpp"
#include "resolve/synthesize.hpp"

namespace cuvet {
namespace {

// A GPU that most builds and `driver` support, for rules whose result does not depend on the GPU.
Gpu choose_placeholder_gpu(const Version& driver) {
  const Gpu turing{"GPU", {75}};
  const Version minimum_driver = compute_minimum_driver(compute_driver_requirements(turing)).driver;
  return !driver || driver.is_at_least(minimum_driver) ? turing : Gpu{"GPU", {50}};
}

// States how well the log establishes each input of the rules.
RuleInputs make_rule_inputs(const LogModel& model, bool is_real_machine) {
  using enum Confidence;
  const Machine& machine = model.machine;
  const auto if_known = [](bool is_known) { return is_known ? documented : absent; };
  RuleInputs inputs;
  inputs.set_confidence({Input::binaries}, absent);
  inputs.set_confidence({Input::framework, Input::variables}, documented);
  inputs.set_confidence({Input::gpu}, if_known(!machine.gpus.empty()));
  inputs.set_confidence({Input::compile_target},
                        if_known(!machine.gpus.empty() || model.rejected_target));
  inputs.set_confidence({Input::driver_version}, if_known(static_cast<bool>(machine.driver)));
  // A version in a log may be that of a toolkit that is installed but not used.
  inputs.set_confidence({Input::compiler}, guessed);
  inputs.set_confidence({Input::cuda_release}, model.is_cuda_conclusive ? documented : guessed);
  inputs.set_confidence({Input::framework_cuda},
                        if_known(model.is_cuda_conclusive && model.software.framework != nullptr));
  if (!is_real_machine) {
    inputs.set_confidence({Input::kernel_driver}, if_known(static_cast<bool>(machine.driver)));
    inputs.set_confidence({Input::node_description}, documented);
    inputs.set_confidence({Input::visible_devices}, guessed);
    inputs.set_confidence({Input::driver_libraries, Input::node_inspection}, absent);
  }
  if (machine.gpus.empty()) inputs.placeholder_gpu = choose_placeholder_gpu(machine.driver);
  if (const std::optional<Arch>& target = model.rejected_target) {
    inputs.compile_target = {target->get_sm_name(), {target->number}};
  }
  return inputs;
}

std::vector<Finding> evaluate_log_model(const LogModel& model, bool is_real_machine) {
  const Evaluator evaluator({synthesize_software(make_log_spec(model.software, model.catalogue))});
  return evaluator
      .evaluate_machine(model.machine, model.machine.gpus, make_rule_inputs(model, is_real_machine))
      .diagnostics.findings;
}

// Rule evidence cites synthesized files that do not exist, so it is replaced with excerpts from
// `log`.
void replace_evidence_with_excerpts(Finding& finding, const LogFacts& log, const LogModel& model) {
  const std::vector<Evidence> rule_evidence = std::exchange(finding.evidence, {});
  for (const LogFactId fact_id : get_cause(finding.rule_id).evidence_facts) {
    const auto is_relevant = [&](const LogFactMatch& fact_match) {
      if (fact_id != LogFactId::variable_assignment) {
        return !fact_match.is_reported_working || fact_match.is_reported_failing;
      }
      return !rule_evidence.empty() &&
             fact_match.value.starts_with(rule_evidence.front().location.name);
    };
    const auto fact_match = std::ranges::find_if(log.get_matches(fact_id), is_relevant);
    if (fact_match == log.get_matches(fact_id).end()) continue;
    const Evidence evidence = fact_match->excerpt.to_evidence();
    if (!std::ranges::contains(finding.evidence, evidence.location, &Evidence::location)) {
      finding.evidence.push_back(evidence);
    }
  }
  const auto is_evidence_gpu = [&](const Gpu& gpu) {
    return !rule_evidence.empty() && rule_evidence.front().location == Location::from_gpu(gpu.name);
  };
  if (finding.evidence.empty() || std::ranges::any_of(model.machine.gpus, is_evidence_gpu)) {
    finding.evidence.push_back(rule_evidence.front());
  }
  finding.administrator_message.clear();
}

void add_machine_tags(const LogFacts& log, const LogModel& model, std::set<std::string>& tags) {
  const auto add_tag_if = [&](bool condition, const char* tag) {
    if (condition) tags.insert(tag);
  };
  for (const Gpu& gpu : model.machine.gpus) {
    add_tag_if(gpu.arch.number == 80 || gpu.arch.major() == 9 || gpu.arch.major() == 10,
               "nvswitch-capable-gpu");
    add_tag_if(gpu.arch.major() >= 10, "newest-gpu");
    add_tag_if(gpu.arch.number >= 89, "new-gpu");
    add_tag_if(gpu.arch.major() < 8, "old-gpu");
    add_tag_if(gpu.arch.major() < 7, "oldest-gpu");
  }
  add_tag_if(model.machine.node->execution_context.is_in_container(), "container");
  const Version& driver = model.machine.driver;
  const Version& cuda = model.software.cuda;
  add_tag_if(static_cast<bool>(driver), "driver-known");
  add_tag_if(driver && cuda && model.is_cuda_conclusive &&
                 driver.is_at_least(get_minimum_runtime_driver(cuda).driver),
             "driver-sufficient");
  add_tag_if(driver && cuda && !driver.is_at_least(get_cuda_release(cuda).ptx_driver),
             "cuda-above-driver");
  add_tag_if(cuda.size() > 1 && !model.machine.gpus.empty(), "cuda-and-gpu-known");
  const CudaRelease* last_release =
      model.rejected_target ? find_last_release_supporting(*model.rejected_target) : nullptr;
  add_tag_if(cuda && last_release != nullptr && cuda <= last_release->version,
             "cuda-before-target-dropped");
  add_tag_if(log.stall.has_value(), "stall");
  add_tag_if(log.non_gpu_failure.has_value(), "non-gpu-failure");
  for (const Gpu& gpu : model.machine.gpus) {
    const CudaRelease* first_release = find_first_release_supporting(gpu.arch);
    add_tag_if(cuda.size() > 1 && first_release != nullptr && cuda < first_release->version,
               "cuda-predates-gpu");
  }
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::memory_usage)) {
    const int64_t used_memory = parse_integer(fact_match.value);
    const int64_t total_memory =
        parse_integer(fact_match.value.substr(fact_match.value.find('/') + 1));
    add_tag_if(used_memory * 10 > total_memory * 9, "memory-full");
  }
  for (const LogFactMatch& fact_match : log.get_matches(LogFactId::missing_library)) {
    const bool soname_has_cuda_major = get_library_stem(fact_match.value) == "libcudart" ||
                                       get_library_stem(fact_match.value) == "libcublas";
    add_tag_if(soname_has_cuda_major && model.is_cuda_conclusive &&
                   parse_soname_version(fact_match.value).major() != cuda.major(),
               "missing-library-of-other-cuda");
    add_tag_if(!fact_match.value.contains("cudart"), "non-runtime-library-missing");
  }
}

}  // namespace

const Finding* RankingInput::find_finding(RuleId rule) const {
  const auto found = std::ranges::find(findings, rule, &Finding::rule_id);
  return found == findings.end() ? nullptr : &*found;
}

RankingInput make_ranking_input(const LogFacts& log, const LogModel& model, bool is_real_machine,
                                std::vector<Finding> observed_findings) {
  RankingInput ranking_input{.findings = std::move(observed_findings)};
  std::vector<Finding> model_findings = evaluate_log_model(model, is_real_machine);
  // Deduplicate within each rule only: the symptoms decide which rule is the cause.
  std::map<RuleId, std::vector<Finding>> findings_by_rule;
  for (Finding& finding : model_findings) {
    if (ranking_input.find_finding(finding.rule_id) == nullptr) {
      findings_by_rule[finding.rule_id].push_back(std::move(finding));
    }
  }
  for (auto& [rule, findings] : findings_by_rule) {
    for (Finding& finding : deduplicate_findings(std::move(findings))) {
      if (finding.basis != Basis::observed && !finding.evidence.empty()) {
        replace_evidence_with_excerpts(finding, log, model);
      }
      ranking_input.findings.push_back(std::move(finding));
    }
  }
  for (const Finding& finding : ranking_input.findings) {
    ranking_input.tags.insert("fires:" + std::string(to_string(finding.rule_id)));
  }
  for (const auto& [fact_id, fact_matches] : log.fact_matches) {
    ranking_input.tags.emplace(to_string(fact_id));
  }
  for (const SymptomMatch& symptom_match : log.symptom_matches) {
    ranking_input.tags.insert(symptom_match.symptom_id);
  }
  add_machine_tags(log, model, ranking_input.tags);
  return ranking_input;
}

}  // namespace cuvet
