#include "report/markdown.hpp"

#include "compare/properties.hpp"
#include "report/check_text.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

// The fence is longer than any run of backticks in `text`, so `text` cannot close it.
std::string format_code_block(const std::string& text) {
  std::string fence = "```";
  while (text.contains(fence)) fence += '`';
  return format_string("{0}text\n{1}{0}\n", fence, text);
}

std::string format_details_section(std::string_view title, const std::vector<Property>& properties,
                                   const Redactor& redactor) {
  if (properties.empty()) return "";
  std::vector<StyledLine> rows;
  for (const Property& property : properties) {
    if (property.kind != Property::Kind::hostname) {
      rows.push_back({redactor(property.name), redactor(property.value)});
    }
  }
  TerminalWriter writer({});
  writer.write_table(0, rows);
  return format_string("\n<details><summary>{}</summary>\n\n{}\n</details>\n", title,
                       format_code_block(writer.get_text()));
}

}  // namespace

std::string to_markdown(const Report& report) {
  const Redactor& redactor = report.redactor;
  const auto& node = report.machines.front().machine.node;
  const bool has_one_node = node && !report.is_fleet;
  TerminalWriter writer({});
  write_report(writer, report, false);
  std::string text =
      format_string("### cuvet {}: `{}`\n\n{}", CUVET_VERSION, to_string(report.verdict),
                    format_code_block(redactor(writer.get_text())));
  if (has_one_node) text += format_details_section("Machine", list_properties(*node), redactor);
  for (const Software& software : report.get_software()) {
    text += format_details_section("Packages", list_package_properties(software, false), redactor);
    text += format_details_section("Variables, libraries and compilers", list_properties(software),
                                   redactor);
  }
  return text;
}

}  // namespace cuvet
