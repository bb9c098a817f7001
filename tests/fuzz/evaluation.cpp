#include "fuzz/evaluation.hpp"

#include <stdexcept>

#include "report/check_text.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/markdown.hpp"

namespace cuvet::fuzz {

void require_invariant(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(std::string("invariant violated: ") + invariant);
}

void require_printable(const TerminalWriter& writer) {
  for (const std::string_view line : split(writer.get_text(), "\n")) {
    require_invariant(escape_unprintable(line) == line, "text is safe for a terminal");
  }
}

void require_ascii(std::string_view json) {
  require_invariant(std::ranges::all_of(json, [](unsigned char byte) { return byte < 0x80; }),
                    "JSON is pure ASCII");
}

const CatalogueView& get_builtin_catalogue() {
  static const CatalogueView k_catalogue(make_builtin_catalogue());
  return k_catalogue;
}

Machine select_machine(std::string_view input) {
  const std::vector<Machine> machines{{"A100", {{"A100", {80}}}, Version("535.104.05")},
                                      {"RTX 5090", {{"RTX 5090", {120}}}},
                                      {"GTX 1080", {{"GTX 1080", {61}}}, Version("450")}};
  return machines[input.size() % machines.size()];
}

void evaluate_and_render(std::vector<Target> targets, CheckRequest request) {
  for (Target& target : targets) request.add_target(std::move(target));
  Report report = run_check_request(request);
  TerminalWriter writer({.width = 60});
  write_report(writer, report, true);
  require_printable(writer);
  require_ascii(to_json(report, true));
  (void)to_html(report);
  report.redactor.add_user(request.variables);
  (void)to_markdown(report);
}

}  // namespace cuvet::fuzz
