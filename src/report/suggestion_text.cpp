#include "report/suggestion_text.hpp"

#include "fixes/commands.hpp"
#include "report/check_text.hpp"
#include "search/build_recommender.hpp"
#include "support/format.hpp"

namespace cuvet {

void write_suggestion(TerminalWriter& writer, const Suggestion& suggestion) {
  const SuggestRequest& request = suggestion.request;
  for (const std::string& command : format_commands(suggestion.actions)) {
    writer.write_verbatim({{command, TextStyle::bold}});
  }
  writer.write_blank_line();
  for (const std::string& remark : suggestion.remarks) {
    const bool is_headline = suggestion.actions.empty() && &remark == suggestion.remarks.data();
    writer.write_paragraph(
        {is_headline
             ? TextSpan("")
             : TextSpan(suggestion.actions.empty() ? "  help: " : "note: ", TextStyle::success)},
        {remark});
  }
  write_unchecked(writer, suggestion.unchecked, true);
  writer.write_blank_line();
  if (suggestion.actions.empty()) {
    return writer.write_paragraph({make_verdict_span(suggestion.verdict)});
  }
  Strings conditions;
  const Version& driver = request.machine.driver;
  if (driver || suggestion.minimum_driver.driver) {
    conditions.push_back("driver " + (driver
                                          ? driver.get_text()
                                          : suggestion.minimum_driver.to_string() + " or later"));
  }
  if (suggestion.python) {
    conditions.push_back("Python " + suggestion.python.get_text() +
                         (request.python || !request.installer ? "" : " (override with --python)"));
  }
  const Suggestion::SuggestedPackage& main_package = suggestion.packages.front();
  writer.write_table(
      0, {{make_verdict_span(suggestion.verdict),
           format_string("{} {} for CUDA {} on {} with {}, by the catalogue of {}",
                         main_package.name, main_package.version, main_package.cuda.get_text(),
                         format_gpu_list(request.machine.gpus), format_list(conditions),
                         suggestion.catalogue_date)}});
}

}  // namespace cuvet
