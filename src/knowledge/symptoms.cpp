#include "knowledge/symptoms.hpp"

#include <stdexcept>

#include "knowledge/row_conversion.hpp"

namespace cuvet {
namespace {

Symptom make_symptom(const data::SymptomRow& row) {
  using Kind = Symptom::Kind;
  return {.id = std::string(row.id),
          .summary = std::string(row.summary),
          .kind = row.causes.front() == RuleId::harmless_message ? Kind::harmless
                  : row.kind == "secondary"                      ? Kind::secondary
                  : row.kind == "warning"                        ? Kind::warning
                                                                 : Kind::error,
          .causes = {row.causes.begin(), row.causes.end()},
          .is_conclusive = row.causes.size() == 1 || row.conclusive,
          .is_fatal = row.fatal,
          .codes = {row.codes.begin(), row.codes.end()},
          .statuses = copy_strings(row.statuses),
          .superseded_symptoms = copy_strings(row.supersedes),
          .remark = std::string(row.remark),
          .fix = std::string(row.fix),
          .command = std::string(row.command),
          .needs_root = row.needs_root,
          .signatures = convert_rows(row.signatures, [](const data::SignatureRow& signature) {
            return Signature{std::string(signature.text), Regex(std::string(signature.pattern))};
          })};
}

}  // namespace

const std::vector<Symptom>& get_symptoms() {
  static const std::vector<Symptom> k_symptoms =
      convert_rows(data::k_symptoms.symptom, make_symptom);
  return k_symptoms;
}

const Symptom& get_symptom(std::string_view id) {
  const auto found = std::ranges::find(get_symptoms(), id, &Symptom::id);
  if (found == get_symptoms().end()) {
    throw std::logic_error("unknown symptom id " + std::string(id));
  }
  return *found;
}

const std::vector<LogFactPattern>& get_log_fact_patterns() {
  static const std::vector<LogFactPattern> k_patterns =
      convert_rows(data::k_log_facts.log_facts, [](const data::LogFactRow& row) {
        return LogFactPattern{row.name, copy_strings(row.keywords), Regex(std::string(row.pattern)),
                              row.scan_whole_log, std::string(row.symptom)};
      });
  return k_patterns;
}

}  // namespace cuvet
