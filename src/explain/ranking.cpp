// Each symptom defines a probability distribution over its causes: a prior from their order in the
// symptom's row, multiplied by weights from the other facts. A cause scores its highest weighted
// probability plus a fraction of its others.

#include "explain/ranking.hpp"

#include "knowledge/causes.hpp"
#include "knowledge/symptoms.hpp"

namespace cuvet {
namespace {

using SymptomKind = Symptom::Kind;

constexpr double k_strong_finding_multiplier = 40;
constexpr double k_weak_finding_multiplier = 6;
constexpr double k_corroboration_multiplier = 8;
constexpr double k_additional_score_weight = 0.15;
constexpr double k_conclusive_probability = 0.75;

struct CauseProbability {
  RuleId rule;
  double probability;
  Strings tags;
};

double compute_prior(const Symptom& symptom, size_t cause_index) {
  return cause_index == 0
             ? 1
             : (symptom.is_conclusive ? 0.1 : 1.0) / (static_cast<double>(cause_index) + 0.7);
}

// The first error has the highest weight, because later errors may be its consequences.
double get_symptom_weight(const Symptom& symptom, bool is_first_error) {
  if (symptom.kind == SymptomKind::error) return is_first_error ? 1 : 0.75;
  return symptom.kind == SymptomKind::warning ? 0.45 : 0.35;
}

void apply_weights(const Symptom& symptom, const RankingInput& ranking_input,
                   CauseProbability& cause) {
  const auto has_tag = [&](const std::string& tag) { return ranking_input.tags.contains(tag); };
  for (const CauseWeight& weight : get_cause(cause.rule).weights) {
    if (!weight.symptoms.empty() && !contains(weight.symptoms, symptom.id)) continue;
    if (!std::ranges::all_of(weight.required_tags, has_tag) ||
        std::ranges::any_of(weight.excluded_tags, has_tag)) {
      continue;
    }
    cause.probability *= weight.multiplier;
    if (weight.multiplier > 1) {
      cause.tags.append_range(weight.required_tags);
    }
  }
}

std::vector<CauseProbability> compute_cause_probabilities(const Symptom& symptom,
                                                          const LogFacts& log,
                                                          const RankingInput& ranking_input) {
  std::vector<CauseProbability> causes;
  double total = 0;
  for (RuleId rule : symptom.causes) {
    CauseProbability& cause =
        causes.emplace_back(CauseProbability{rule, compute_prior(symptom, causes.size())});
    apply_weights(symptom, ranking_input, cause);
    if (const Finding* finding = ranking_input.find_finding(rule)) {
      const bool is_weak =
          finding->basis == Basis::suspected || finding->severity != Severity::error;
      cause.probability *= is_weak ? k_weak_finding_multiplier : k_strong_finding_multiplier;
    }
    const auto corroborates_rule = [&](const SymptomMatch& other) {
      const Symptom& other_symptom = get_symptom(other.symptom_id);
      return &other_symptom != &symptom && other_symptom.is_conclusive &&
             other_symptom.causes.front() == rule;
    };
    if (std::ranges::any_of(log.symptom_matches, corroborates_rule)) {
      cause.probability *= k_corroboration_multiplier;
    }
    total += cause.probability;
  }
  for (CauseProbability& cause : causes) cause.probability /= total;
  return causes;
}

class ScoreAccumulator {
 public:
  void add_match(const CauseProbability& cause, const Symptom& symptom,
                 const SymptomMatch& symptom_match, double symptom_weight) {
    Candidate& candidate = get_or_add_candidate(
        cause.rule, symptom.kind == SymptomKind::warning ? Severity::warning : Severity::error);
    const double score = cause.probability * symptom_weight;
    const bool is_best = score > best_scores_[cause.rule];
    candidate.symptom_matches.insert(
        is_best ? candidate.symptom_matches.begin() : candidate.symptom_matches.end(),
        &symptom_match);
    candidate.score += is_best ? (score - best_scores_[cause.rule]) +
                                     k_additional_score_weight * best_scores_[cause.rule]
                               : k_additional_score_weight * score;
    best_scores_[cause.rule] = std::max(best_scores_[cause.rule], score);
    for (const std::string& tag : cause.tags) append_unique(candidate.tags, tag);
    candidate.is_conclusive =
        candidate.is_conclusive ||
        (symptom.is_conclusive && symptom.kind != SymptomKind::secondary &&
         cause.rule == symptom.causes.front() && cause.probability > k_conclusive_probability);
  }

  Candidate& get_or_add_candidate(RuleId rule, Severity severity) {
    auto found = std::ranges::find(candidates_, rule, &Candidate::rule);
    if (found == candidates_.end()) {
      found = candidates_.insert(found, {.rule = rule, .severity = severity});
    }
    found->severity = std::max(found->severity, severity);
    return *found;
  }

  std::vector<Candidate> take_ranked_candidates() && {
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::score);
    return std::move(candidates_);
  }

 private:
  std::vector<Candidate> candidates_;
  std::map<RuleId, double> best_scores_;
};

// Scores each rule finding even if no symptom lists the rule: wrong numerical results, for example,
// log no message.
void add_rule_findings(const LogFacts& log, const RankingInput& ranking_input,
                       ScoreAccumulator& scores) {
  const auto is_problem_symptom = [](const SymptomMatch& symptom_match) {
    return get_symptom(symptom_match.symptom_id).kind <= SymptomKind::secondary;
  };
  const bool has_problem = std::ranges::any_of(log.symptom_matches, is_problem_symptom) ||
                           log.unrecognized_cuda_failure || log.stall ||
                           log.has_fact(LogFactId::problem_reported) ||
                           log.has_fact(LogFactId::slow_start);
  for (const Finding& finding : ranking_input.findings) {
    const bool is_strong = finding.basis != Basis::suspected && finding.severity != Severity::note;
    const double suspected_score = get_cause(finding.rule_id).suspected_score;
    Candidate& candidate =
        scores.get_or_add_candidate(finding.rule_id, std::max(finding.severity, Severity::warning));
    const bool has_symptoms = !candidate.symptom_matches.empty();
    const bool is_contradicted = !has_problem && log.has_fact(LogFactId::gpu_works) &&
                                 finding.basis != Basis::observed &&
                                 finding.severity == Severity::error;
    if (is_strong && !is_contradicted) {
      candidate.score = std::max(candidate.score, finding.severity == Severity::error ? 0.6 : 0.3);
      candidate.is_conclusive = candidate.is_conclusive || finding.severity == Severity::error ||
                                !has_problem || !has_symptoms;
    } else if (has_problem && suspected_score > 0 && finding.severity == Severity::error) {
      candidate.score = std::max(candidate.score, suspected_score);
    } else if (has_symptoms && finding.basis == Basis::observed) {
      candidate.is_conclusive = true;  // the log shows the optional feature in use
    }
  }
}

}  // namespace

std::vector<Candidate> rank_causes(const LogFacts& log, const RankingInput& ranking_input) {
  ScoreAccumulator scores;
  uint64_t first_error_line = 0;
  for (const SymptomMatch& symptom_match : log.symptom_matches) {
    const Symptom& symptom = get_symptom(symptom_match.symptom_id);
    const auto explains_symptom = [&](const SymptomMatch& other) {
      return contains(get_symptom(other.symptom_id).superseded_symptoms, symptom.id);
    };
    if (symptom.kind == SymptomKind::harmless ||
        std::ranges::any_of(log.symptom_matches, explains_symptom)) {
      continue;
    }
    const std::vector<CauseProbability> causes =
        compute_cause_probabilities(symptom, log, ranking_input);
    const bool is_likely_harmless =
        std::ranges::max(causes, {}, &CauseProbability::probability).rule ==
        RuleId::harmless_message;
    if (first_error_line == 0 && symptom.kind == SymptomKind::error && !is_likely_harmless) {
      first_error_line = symptom_match.first_excerpt.line;
    }
    for (const CauseProbability& cause : causes) {
      if ((cause.rule == RuleId::harmless_message) != is_likely_harmless) continue;
      scores.add_match(
          cause, symptom, symptom_match,
          get_symptom_weight(symptom, symptom_match.first_excerpt.line == first_error_line));
    }
  }
  add_rule_findings(log, ranking_input, scores);
  // A JIT stall logs no error message.
  const bool is_slow =
      (log.has_fact(LogFactId::slow_start) && !log.has_fact(LogFactId::slow_every_step)) ||
      (log.stall && log.has_fact(LogFactId::problem_reported));
  if (is_slow && first_error_line == 0 && !log.unrecognized_cuda_failure && !log.non_gpu_failure &&
      log.has_fact(LogFactId::gpu)) {
    double& score = scores.get_or_add_candidate(RuleId::ptx_jit_only, Severity::warning).score;
    score = std::max(score, 0.1);
  }
  std::vector<Candidate> ranked_candidates = std::move(scores).take_ranked_candidates();
  std::erase_if(ranked_candidates, [](const Candidate& candidate) { return candidate.score == 0; });
  return ranked_candidates;
}

}  // namespace cuvet
