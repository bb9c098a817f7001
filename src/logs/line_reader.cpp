#include "logs/line_reader.hpp"

#include <chrono>

#include "knowledge/failures.hpp"
#include "logs/error_codes.hpp"
#include "logs/loader_errors.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

// Limits on the work for a long, repetitive log.
constexpr size_t k_max_value_count = 16;
constexpr size_t k_max_fact_extractions = 2000;
constexpr uint64_t k_max_attributed_matches = 100000;

struct PrefilterPhrase {
  const Symptom* symptom = nullptr;  // null unless the phrase is a symptom's signature
  const Signature* signature = nullptr;
  std::string_view text;
};

const std::vector<PrefilterPhrase>& get_prefilter_phrases() {
  static const std::vector<PrefilterPhrase> k_phrases = [] {
    std::vector<PrefilterPhrase> all_phrases;
    for (const Symptom& symptom : get_symptoms()) {
      for (const Signature& signature : symptom.signatures) {
        all_phrases.push_back({&symptom, &signature, signature.text});
      }
    }
    for (const std::string_view text : get_loader_phrases()) all_phrases.push_back({.text = text});
    // These precede a numeric error code.
    for (const char* text : {"cuda error", "cuda failure"}) all_phrases.push_back({.text = text});
    for (const std::string& keyword : get_failure_patterns().keywords) {
      if (keyword.size() >= PhraseSearch::k_min_phrase_size) {
        all_phrases.push_back({.text = keyword});
      }
    }
    for (const LogFactPattern& fact_pattern : get_log_fact_patterns()) {
      for (const std::string& keyword : fact_pattern.keywords) {
        if (fact_pattern.scans_whole_log && keyword.size() >= PhraseSearch::k_min_phrase_size) {
          all_phrases.push_back({.text = keyword});
        }
      }
    }
    return all_phrases;
  }();
  return k_phrases;
}

// The text of `line` around `values[index]`, bounded by clause separators and adjacent values.
std::string_view get_clause(std::string_view line, const std::vector<std::string_view>& values,
                            size_t index) {
  static const Regex k_clause_separator(R"([,;.] | but | while | whereas | however )");
  const char* start =
      index == 0 ? line.data() : values[index - 1].data() + values[index - 1].size();
  const char* end =
      index + 1 == values.size() ? line.data() + line.size() : values[index + 1].data();
  for (const std::string_view separator : k_clause_separator.find_captures({start, end})) {
    if (separator.data() < values[index].data()) start = separator.data();
    if (separator.data() > values[index].data()) end = std::min(end, separator.data());
  }
  return {start, end};
}

void classify_gpu_outcome(LogFactMatch& fact_match, std::string_view clause) {
  static const Regex k_success_terms(
      R"(\b(?:work(?:s|ed|ing)|fine|ok|trains|runs|no (?:problem|issue|error)s?)\b)");
  static const Regex k_failure_terms(R"(n't\b|\b(?:not|fail\w*|crash\w*)\b)");
  if (k_failure_terms.has_match(clause)) {
    fact_match.is_reported_failing = true;
  } else if (k_success_terms.has_match(clause)) {
    fact_match.is_reported_working = true;
  }
}

const Symptom* find_paraphrased_symptom(std::string_view line, std::string_view lowercase_text) {
  for (const LogFactPattern& fact_pattern : get_log_fact_patterns()) {
    if (!fact_pattern.symptom_id.empty() && fact_pattern.has_keyword_match(lowercase_text) &&
        fact_pattern.pattern.has_match(line)) {
      return &get_symptom(fact_pattern.symptom_id);
    }
  }
  return nullptr;
}

struct LineMatches {
  std::vector<DetectedSymptom> detected_symptoms;
  size_t match_offset = 0;  // where the excerpt is taken
  bool has_other_phrase = false;

  [[nodiscard]] bool contains_kind(Symptom::Kind kind) const {
    return std::ranges::any_of(
        detected_symptoms, [&](const DetectedSymptom& item) { return item.symptom->kind == kind; });
  }
};

LineMatches match_signatures(std::string_view line, std::string_view lowercase_text) {
  LineMatches line_matches;
  for (const size_t index : get_prefilter().find_all(lowercase_text)) {
    const PrefilterPhrase& phrase = get_prefilter_phrases()[index];
    if (phrase.symptom == nullptr) {
      line_matches.has_other_phrase = true;
    } else if (!std::ranges::contains(line_matches.detected_symptoms, phrase.symptom,
                                      &DetectedSymptom::symptom) &&
               (phrase.signature->pattern.empty() || phrase.signature->pattern.has_match(line))) {
      if (line_matches.detected_symptoms.empty()) {
        line_matches.match_offset = lowercase_text.find(phrase.text);
      }
      line_matches.detected_symptoms.push_back({phrase.symptom});
    }
  }
  return line_matches;
}

// A signature that quotes the loader takes precedence if it has another cause or is a warning.
void add_loader_error(std::string_view line, LineMatches& line_matches) {
  const auto error = classify_loader_error(line);
  if (!error || error->symptom.empty()) return;
  std::erase_if(line_matches.detected_symptoms, [](const DetectedSymptom& item) {
    return item.symptom->causes.front() == RuleId::library_missing;
  });
  line_matches.match_offset = line.rfind(error->subject);
  if (!line_matches.contains_kind(Symptom::Kind::warning) &&
      !line_matches.contains_kind(Symptom::Kind::error)) {
    line_matches.detected_symptoms.push_back({&get_symptom(error->symptom), error->subject});
  }
}

LineMatches match_line(std::string_view line, std::string_view lowercase_text,
                       bool is_phrases_only) {
  LineMatches line_matches = match_signatures(line, lowercase_text);
  if (line_matches.has_other_phrase ||
      (!is_phrases_only && (lowercase_text.contains("load") || lowercase_text.contains("open")))) {
    add_loader_error(line, line_matches);
  }
  // Message text takes precedence over a code, whose meaning has changed between releases.
  if (!line_matches.contains_kind(Symptom::Kind::error) &&
      (!is_phrases_only || line_matches.has_other_phrase) && lowercase_text.contains("cu")) {
    if (const Symptom* code_symptom = find_symptom_by_code(line)) {
      line_matches.detected_symptoms.push_back({code_symptom});
    }
  }
  if (line_matches.detected_symptoms.empty() && !is_phrases_only &&
      (lowercase_text.contains("cuda") || lowercase_text.contains("`err`"))) {
    const std::string names = expand_short_error_name(line);
    line_matches.detected_symptoms = match_signatures(names, to_lowercase(names)).detected_symptoms;
  }
  if (line_matches.detected_symptoms.empty() && !is_phrases_only) {
    if (const Symptom* paraphrased = find_paraphrased_symptom(line, lowercase_text)) {
      line_matches.detected_symptoms.push_back({paraphrased});
    }
  }
  // A harmless line can quote any error.
  if (line_matches.contains_kind(Symptom::Kind::harmless)) {
    std::erase_if(line_matches.detected_symptoms, [](const DetectedSymptom& item) {
      return item.symptom->kind != Symptom::Kind::harmless;
    });
  }
  return line_matches;
}

std::optional<int64_t> parse_timestamp(std::string_view line) {
  static const Regex k_timestamp(R"(^\W{0,2}(\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d))");
  const std::string_view time = k_timestamp.find_capture(line);
  if (time.empty()) return std::nullopt;
  const auto parse_field = [&](size_t offset) {
    return static_cast<int>(parse_integer(time.substr(offset)));
  };
  const std::chrono::sys_days day =
      std::chrono::year(parse_field(0)) / parse_field(5) / parse_field(8);
  return ((int64_t{day.time_since_epoch().count()} * 24 + parse_field(11)) * 60 + parse_field(14)) *
             60 +
         parse_field(17);
}

}  // namespace

const PhraseSearch& get_prefilter() {
  static const PhraseSearch k_search = [] {
    std::vector<std::string_view> texts;
    for (const PrefilterPhrase& phrase : get_prefilter_phrases()) texts.push_back(phrase.text);
    return PhraseSearch(std::move(texts));
  }();
  return k_search;
}

LogExcerpt LineReader::make_excerpt(const LogLine& line, size_t match_offset) const {
  constexpr size_t k_max_excerpt_size = 200;
  constexpr size_t k_leading_context_size = 70;
  // Truncation could separate a secret from the name that marks it.
  const std::string text = redact_secrets(line.text);
  if (text.size() != line.text.size()) {
    match_offset = redact_secrets(line.text.substr(0, match_offset)).size();
  }
  size_t start =
      text.size() <= k_max_excerpt_size || match_offset < k_leading_context_size
          ? 0
          : std::min(match_offset - k_leading_context_size, text.size() - k_max_excerpt_size);
  if (const size_t space_offset = text.find(' ', start);
      start != 0 && space_offset < match_offset) {
    start = space_offset + 1;
  }
  size_t end = std::min(start + k_max_excerpt_size, text.size());
  if (const size_t space_offset = text.rfind(' ', end);
      end < text.size() && space_offset > match_offset && space_offset != std::string_view::npos) {
    end = space_offset;
  }
  return {file_name_, line.number,
          (start == 0 ? "" : "...") + text.substr(start, end - start) +
              (end < text.size() ? "..." : "")};
}

void LineReader::record_symptom(const DetectedSymptom& detected, const LogLine& line,
                                size_t match_offset, ReadMode mode) {
  static const Regex k_rank(
      R"(\brank[ =:_]?(\d+)|^(\d+): |worker_[tp]p(\d+)|^\[default(\d+)\]|^\[\d+,(\d+)\]<std)");
  static const Regex k_node(
      R"(^(?:\d+: )?([a-z][\w.-]*):\d+:\d+ \[|^(?:\d+: )?([a-z][a-z_-]*\d[\w.-]*): |^srun: error: ([\w.-]+):|^[A-Z][a-z]{2} \d+ [\d:]{8} (\S+) )");
  auto& symptom_matches = facts_->symptom_matches;
  auto symptom_match =
      std::ranges::find(symptom_matches, detected.symptom->id, &SymptomMatch::symptom_id);
  if (symptom_match == symptom_matches.end()) {
    symptom_match = symptom_matches.insert(
        symptom_match, {detected.symptom->id, make_excerpt(line, match_offset), detected.subject});
  } else if (mode == ReadMode::reread) {
    return;
  }
  if (detected.symptom->is_fatal && !facts_->unrecognized_cuda_failure) {
    facts_->unrecognized_cuda_failure = symptom_match->first_excerpt;
  }
  if (++symptom_match->count > k_max_attributed_matches) return;
  const std::string_view line_prefix = std::string_view(line.text).substr(0, 120);
  if (const auto rank = k_rank.find_capture(line_prefix); !rank.empty()) {
    symptom_match->ranks.insert(static_cast<int>(parse_integer(rank)));
  }
  if (const auto node = k_node.find_capture(line_prefix); !node.empty()) {
    symptom_match->nodes.emplace(node);
  }
  if (!detected.subject.empty() &&
      facts_->get_matches(LogFactId::missing_library).size() < k_max_value_count &&
      symptom_match->symptom_id == "cuda-library-missing" &&
      !std::ranges::contains(facts_->get_matches(LogFactId::missing_library), detected.subject,
                             &LogFactMatch::value)) {
    facts_->fact_matches[LogFactId::missing_library].push_back(
        {detected.subject, make_excerpt(line, match_offset)});
  }
}

void LineReader::extract_facts(const LogLine& line, std::string_view lowercase_text,
                               bool only_whole_log_facts) {
  static const Regex k_comment(R"(^# ?(?:export |module |ENV |RUN |FROM |[A-Z_]+=|os\.environ))");
  const std::string_view body = line.get_message();
  if (body.starts_with('#') && k_comment.has_match(body)) return;
  for (const LogFactPattern& fact_pattern : get_log_fact_patterns()) {
    if (!fact_pattern.fact_id || (only_whole_log_facts && !fact_pattern.scans_whole_log) ||
        !fact_pattern.has_keyword_match(lowercase_text)) {
      continue;
    }
    // An anchored pattern matches at the start of the message, after any log prefix.
    const std::string_view text = fact_pattern.pattern.is_anchored() ? body : line.text;
    const auto values = fact_pattern.pattern.empty() ? std::vector{text.substr(0, 0)}
                                                     : fact_pattern.pattern.find_captures(text);
    for (size_t index = 0; index < values.size(); ++index) {
      std::vector<LogFactMatch>& fact_matches = facts_->fact_matches[*fact_pattern.fact_id];
      auto fact_match = std::ranges::find(fact_matches, values[index], &LogFactMatch::value);
      if (fact_match == fact_matches.end() && fact_matches.size() == k_max_value_count) break;
      if (fact_match == fact_matches.end()) {
        fact_match = fact_matches.insert(
            fact_match, {std::string(values[index]),
                         make_excerpt(line, values[index].data() - line.text.data())});
      }
      if (fact_pattern.fact_id == LogFactId::gpu) {
        classify_gpu_outcome(*fact_match, get_clause(text, values, index));
      }
    }
  }
}

void LineReader::record_failure(const LogLine& line) {
  const FailureKind kind = failure_classifier_.classify(line);
  if (kind == FailureKind::none) return;
  std::optional<LogExcerpt>& first_failure =
      kind == FailureKind::gpu            ? facts_->unrecognized_cuda_failure
      : kind == FailureKind::other        ? facts_->non_gpu_failure
      : kind == FailureKind::unattributed ? facts_->unattributed_failure
                                          : facts_->failed_exit;
  if (!first_failure) first_failure = make_excerpt(line);
}

void LineReader::detect_stall(const LogLine& line, bool is_gpu_related) {
  constexpr int64_t k_min_stall_seconds = 180;
  constexpr int64_t k_max_stall_seconds = int64_t{3} * 3600;
  const auto timestamp = parse_timestamp(line.text);
  if (!timestamp) return;
  const int64_t elapsed_seconds =
      last_gpu_timestamp_ ? *timestamp - last_gpu_timestamp_->seconds : 0;
  if (!facts_->stall && elapsed_seconds >= k_min_stall_seconds &&
      elapsed_seconds <= k_max_stall_seconds &&
      line.number - last_gpu_timestamp_->preceding_excerpt.line < 10) {
    facts_->stall = {elapsed_seconds, last_gpu_timestamp_->preceding_excerpt};
  }
  last_gpu_timestamp_ =
      is_gpu_related ? std::optional(LogStall{*timestamp, make_excerpt(line)}) : std::nullopt;
}

void LineReader::read_line(const LogLine& line, ReadMode mode) {
  if (line.text.empty()) return;
  facts_->has_text = true;
  if (line.text.contains("WARNING") &&
      get_failure_patterns().handled_exception.has_match(line.text)) {
    return;
  }
  const std::string lowercase_text = to_lowercase(line.text);
  if (line.is_facts_only) return extract_facts(line, lowercase_text, false);
  const auto [detected_symptoms, match_offset, has_other_phrase] =
      match_line(line.text, lowercase_text, mode == ReadMode::phrases_only);
  for (const DetectedSymptom& item : detected_symptoms) {
    record_symptom(item, line, match_offset, mode);
  }

  if (mode != ReadMode::phrases_only) {
    extract_facts(line, lowercase_text, false);
    if (detected_symptoms.empty()) record_failure(line);
    if (mode == ReadMode::sampled) return;
    detect_stall(line, lowercase_text.contains("dynamic library") ||
                           lowercase_text.contains("gpu_device") ||
                           lowercase_text.contains("cuda"));
  } else if ((has_other_phrase || !detected_symptoms.empty()) &&
             ++fact_extraction_count_ < k_max_fact_extractions) {
    extract_facts(line, lowercase_text, detected_symptoms.empty());
    if (detected_symptoms.empty()) record_failure(line);
  }
}

}  // namespace cuvet
