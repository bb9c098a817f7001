#include "explain/explanation.hpp"

#include <utility>

#include "explain/ranking.hpp"
#include "fixes/node_fixes.hpp"
#include "knowledge/causes.hpp"
#include "knowledge/rule_docs.hpp"
#include "knowledge/symptoms.hpp"
#include "resolve/synthesize.hpp"
#include "search/build_recommender.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr size_t k_max_candidates = 3;
constexpr size_t k_max_excerpts = 3;

// Collapses consecutive `numbers` into ranges: "0-7, 12".
std::string format_ranges(const std::set<int>& numbers) {
  Strings parts;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    while (std::next(last) != numbers.end() && *std::next(last) - 1 == *last) ++last;
    parts.push_back(first == last ? std::to_string(*first) : format_string("{}-{}", *first, *last));
    first = std::next(last);
  }
  return format_list(parts, 12);
}

void add_evidence(Finding& finding, const Evidence& evidence) {
  const bool is_new =
      !std::ranges::contains(finding.evidence, evidence.location, &Evidence::location);
  if (is_new) finding.evidence.push_back(evidence);
}

void add_occurrences(Finding& finding, const SymptomMatch& symptom_match,
                     const Strings& mentioned_nodes) {
  Strings nodes(symptom_match.nodes.begin(), symptom_match.nodes.end());
  for (const std::string& node : mentioned_nodes) append_unique(nodes, node);
  Strings parts;
  if (symptom_match.count > 2) parts.push_back(format_string("{} times", symptom_match.count));
  if (!symptom_match.ranks.empty()) {
    parts.push_back((symptom_match.ranks.size() == 1 ? "rank " : "ranks ") +
                    format_ranges(symptom_match.ranks));
  }
  if (!nodes.empty()) parts.push_back("on " + format_list(nodes, 16));
  if (!parts.empty()) finding.evidence.push_back({"seen", join(parts, "; ")});
}

// Converts ranked candidates into findings with log excerpts as evidence.
class FindingBuilder {
 public:
  FindingBuilder(const LogFacts& log, const LogModel& model, const RankingInput& ranking_input)
      : log_(&log), model_(&model), ranking_input_(&ranking_input) {
    for (const LogFactMatch& fact_match : log.get_matches(LogFactId::nodes)) {
      for (const std::string_view node : split_tokens(fact_match.value, ", ")) {
        if (node != "and") append_unique(nodes_, std::string(node));
      }
    }
  }

  [[nodiscard]] Finding make_finding(const Candidate& candidate, bool is_first) const {
    const Finding* rule_finding = ranking_input_->find_finding(candidate.rule);
    Finding finding = rule_finding != nullptr             ? *rule_finding
                      : candidate.symptom_matches.empty() ? make_stall_finding()
                                                          : make_symptom_finding(candidate);
    finding.severity = candidate.severity;
    finding.feature.clear();  // the log shows that the feature is used
    if (!candidate.is_conclusive) finding.basis = Basis::suspected;
    if (candidate.is_conclusive && finding.basis == Basis::suspected) {
      finding.basis = Basis::observed;
    }

    const std::vector<Evidence> rule_evidence = std::exchange(finding.evidence, {});
    for (const SymptomMatch* symptom_match : candidate.symptom_matches) {
      if (finding.evidence.size() < (is_first ? k_max_excerpts : 1)) {
        add_evidence(finding, symptom_match->first_excerpt.to_evidence());
      }
      const std::string& remark = get_symptom(symptom_match->symptom_id).remark;
      if (is_first && symptom_match == candidate.symptom_matches.front() && !remark.empty()) {
        finding.remarks.insert(finding.remarks.begin(), remark);
      }
    }
    if (!candidate.symptom_matches.empty()) finding.symptoms.clear();
    if (!candidate.symptom_matches.empty() && is_first) {
      add_occurrences(finding, *candidate.symptom_matches.front(), nodes_);
    }
    for (const Evidence& evidence : rule_evidence) add_evidence(finding, evidence);
    for (const std::string& tag : candidate.tags) {
      const std::optional<LogFactId> fact_id = find_log_fact_id(tag);
      if (fact_id && log_->has_fact(*fact_id)) {
        add_evidence(finding, log_->get_matches(*fact_id).front().excerpt.to_evidence());
      }
    }
    add_stall_evidence(finding);
    const std::string& confirm_command = get_cause(candidate.rule).confirm_command;
    if (!candidate.is_conclusive && !confirm_command.empty()) {
      finding.fixes.insert(finding.fixes.begin(),
                           {.summary = "to confirm, run this where it fails",
                            .actions = {RunCommand{confirm_command}},
                            .needs_root = get_cause(candidate.rule).confirm_needs_root});
    }
    return finding;
  }

  [[nodiscard]] static Finding make_harmless_finding(const SymptomMatch& symptom_match) {
    const Symptom& symptom = get_symptom(symptom_match.symptom_id);
    const bool is_always_harmless = symptom.kind == Symptom::Kind::harmless;
    Finding finding{.rule_id = RuleId::harmless_message,
                    .severity = Severity::note,
                    .basis = Basis::documented,
                    .summary = is_always_harmless ? symptom.summary
                                                  : symptom.summary + ", which did no harm here",
                    .evidence = {symptom_match.first_excerpt.to_evidence()}};
    add_occurrences(finding, symptom_match, {});
    if (is_always_harmless && !symptom.remark.empty()) finding.remarks = {symptom.remark};
    if (is_always_harmless) add_symptom_fix(finding, symptom);
    return finding;
  }

 private:
  static void add_symptom_fix(Finding& finding, const Symptom& symptom) {
    if (symptom.fix.empty()) return;
    finding.fixes.push_back({.summary = symptom.fix, .needs_root = symptom.needs_root});
    if (!symptom.command.empty()) finding.fixes.back().actions = {RunCommand{symptom.command}};
  }

  [[nodiscard]] Finding make_stall_finding() const {
    Finding finding{
        .rule_id = RuleId::ptx_jit_only,
        .summary = "the program stalls at startup: " + get_cause(RuleId::ptx_jit_only).summary,
        .fixes = {{.summary = "use a build with machine code for this GPU"}}};
    if (log_->has_fact(LogFactId::slow_start)) {
      finding.evidence = {log_->get_matches(LogFactId::slow_start).front().excerpt.to_evidence()};
    }
    return finding;
  }

  [[nodiscard]] Finding make_symptom_finding(const Candidate& candidate) const {
    const SymptomMatch& symptom_match = *candidate.symptom_matches.front();
    const Symptom& symptom = get_symptom(symptom_match.symptom_id);
    const Cause& cause = get_cause(candidate.rule);
    const bool is_primary_cause = symptom.causes.front() == candidate.rule;
    Finding finding{
        .rule_id = candidate.rule,
        .summary = replace_all(symptom.summary, "{}", symptom_match.subject.substr(0, 80))};
    if (!is_primary_cause || !symptom.is_conclusive) finding.summary += ": " + cause.summary;
    const bool is_dll_missing =
        candidate.rule == RuleId::library_missing && symptom_match.subject.ends_with(".dll");
    if (is_primary_cause) {
      add_symptom_fix(finding, is_dll_missing ? get_symptom("windows-dll-missing") : symptom);
    }
    if (cause.node_fix && (finding.fixes.empty() || finding.fixes.front().actions.empty())) {
      add_node_fixes(finding, *model_->machine.node, *cause.node_fix);
    }
    if (finding.fixes.empty()) {
      std::string fix_text = replace_all(get_rule_doc(candidate.rule).fix, "\n", " ");
      fix_text[0] = to_lowercase(fix_text)[0];
      finding.fixes.push_back({.summary = std::string(trim(fix_text, "."))});
    }
    if (!nodes_.empty() && get_rule_doc(candidate.rule).is_node_fault) {
      add_node_fixes(finding, *model_->machine.node, NodeFixId::exclude_node,
                     {{"host", join(nodes_, ",")}});
    }
    return finding;
  }

  void add_stall_evidence(Finding& finding) const {
    if (!get_rule_doc(finding.rule_id).may_stall) return;
    if (log_->stall) {
      const Evidence before = log_->stall->preceding_excerpt.to_evidence();
      finding.evidence.push_back(
          {Location::from_label("after " + to_string(before.location)),
           format_string("nothing is logged for {} minutes", (log_->stall->seconds + 30) / 60)});
    }
    if (log_->has_fact(LogFactId::slow)) {
      add_evidence(finding, log_->get_matches(LogFactId::slow).front().excerpt.to_evidence());
    }
    if (log_->stall || log_->has_fact(LogFactId::slow)) {
      std::erase_if(finding.remarks, [](const Remark& remark) { return remark.predicts_stall; });
      finding.remarks.emplace_back(
          "the stall is the driver compiling PTX, because there is no machine code for this GPU");
    }
    if (finding.rule_id == RuleId::library_predates_gpu) {
      finding.remarks.emplace_back(
          "a run that completes may give wrong numbers; memory settings and a larger JIT cache "
          "do not fix it");
    }
  }

  const LogFacts* log_;
  const LogModel* model_;
  const RankingInput* ranking_input_;
  Strings nodes_;
};

// Accepts the top candidate, its close alternatives while it is inconclusive, and conclusive
// candidates that no `reported` one explains.
bool should_report(const Candidate& candidate, const std::vector<const Candidate*>& reported) {
  constexpr double k_min_score_ratio = 0.06;
  if (reported.empty()) return true;
  const Candidate& top_candidate = *reported.front();
  const auto explains_candidate = [&](const Candidate* cause) {
    const auto is_explained_match = [&](const SymptomMatch* symptom_match) {
      return contains(cause->symptom_matches, symptom_match);
    };
    return cause->is_conclusive &&
           (contains(get_rule_doc(cause->rule).subsumed_rules, candidate.rule) ||
            (!candidate.symptom_matches.empty() &&
             std::ranges::all_of(candidate.symptom_matches, is_explained_match)));
  };
  if (std::ranges::any_of(reported, explains_candidate)) return false;
  return candidate.is_conclusive ||
         (!top_candidate.is_conclusive && reported.size() < k_max_candidates &&
          candidate.score > top_candidate.score * k_min_score_ratio);
}

void recommend_builds(std::vector<Finding>& findings, const LogModel& model,
                      const FixConstraints& constraints) {
  const Software software = synthesize_software(make_log_spec(model.software, model.catalogue));
  BuildRecommender recommender(constraints);
  for (Finding& finding : findings) {
    recommender.recommend_builds(finding, {&software, 1}, model.machine);
  }
}

// A failure is attributed outside the GPU stack only if the log shows another cause.
void add_unexplained_failure(const LogFacts& log, Report& report) {
  const auto add_unchecked = [&](const LogExcerpt& excerpt, std::string_view reason) {
    report.unchecked.push_back(
        {to_string(excerpt.to_evidence().location), format_string("{}: {}", reason, excerpt.text)});
  };
  if (log.unrecognized_cuda_failure) {
    add_unchecked(*log.unrecognized_cuda_failure, "a CUDA failure that cuvet cannot classify");
  } else if (log.unattributed_failure || (log.failed_exit && !log.non_gpu_failure)) {
    add_unchecked(log.unattributed_failure ? *log.unattributed_failure : *log.failed_exit,
                  "a failure of unknown cause, which may be in the GPU stack");
  } else if (!log.has_text && report.unchecked.empty()) {
    report.unchecked.push_back({"the log", "the input contains no text"});
  } else {
    report.other_failure = log.non_gpu_failure;
  }
}

}  // namespace

Report explain_log(const LogFacts& log, ExplainContext context) {
  const bool is_real_machine = context.machine.node != nullptr;
  LogModel model = make_log_model(log, context.machine, context.catalogue);
  if (context.python) model.software.python = context.python;
  const RankingInput ranking_input =
      make_ranking_input(log, model, is_real_machine, std::move(context.observed_findings));
  const std::vector<Candidate> ranked = rank_causes(log, ranking_input);
  const FindingBuilder builder(log, model, ranking_input);
  Report report{.unchecked = std::move(context.unchecked)};

  std::vector<const Candidate*> reported;
  std::vector<const SymptomMatch*> harmless_matches;
  for (const Candidate& candidate : ranked) {
    if (candidate.rule == RuleId::harmless_message) harmless_matches = candidate.symptom_matches;
    if (candidate.rule == RuleId::harmless_message || !should_report(candidate, reported)) continue;
    const Finding& finding =
        report.findings.emplace_back(builder.make_finding(candidate, reported.empty()));
    reported.push_back(&candidate);
    if (!get_rule_doc(candidate.rule).reports_each_instance) continue;
    const Finding* first_finding = ranking_input.find_finding(finding.rule_id);
    for (const Finding& other : ranking_input.findings) {
      if (other.rule_id == candidate.rule && &other != first_finding) {
        report.findings.push_back(other);
      }
    }
  }
  for (const SymptomMatch& symptom_match : log.symptom_matches) {
    if (get_symptom(symptom_match.symptom_id).kind == Symptom::Kind::harmless ||
        contains(harmless_matches, &symptom_match)) {
      report.findings.push_back(FindingBuilder::make_harmless_finding(symptom_match));
    }
  }

  recommend_builds(report.findings, model, context.constraints);

  if (compute_verdict(report.findings, {}) != Verdict::fails) add_unexplained_failure(log, report);
  report.verdict = compute_verdict(report.findings, report.unchecked);
  report.machines = {{model.machine, report.verdict}};
  if (!is_real_machine) report.machines.front().machine.node = nullptr;
  for (Finding& finding : report.findings) finding.machines = {model.machine.name};
  return report;
}

}  // namespace cuvet
