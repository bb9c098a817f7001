#include "report/rule_text.hpp"

#include "diagnostics/finding.hpp"
#include "support/format.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_generated_notice =
    "<!-- Written by scripts/update-docs from data/rules.toml. -->\n";

struct RuleSection {
  std::string title;
  std::string body;
  Strings items;
  bool has_code_items = false;
};

std::vector<RuleSection> make_rule_sections(const RuleDoc& rule) {
  std::vector<RuleSection> sections{
      {"", rule.description},
      {"Symptoms", "", rule.symptoms, true},
      {"Fix", rule.fix},
      {"Limits", rule.limits},
      {"Subsumed rules", "", format_rule_ids(rule.subsumed_rules), true},
      {"Sources", "", rule.sources}};
  std::erase_if(sections, [](const RuleSection& section) {
    return section.body.empty() && section.items.empty();
  });
  return sections;
}

Strings list_rule_groups() {
  Strings names;
  for (const RuleDoc& rule : get_rule_docs()) append_unique(names, rule.group);
  return names;
}

}  // namespace

void write_rule_list(TerminalWriter& writer) {
  for (const std::string& group : list_rule_groups()) {
    std::vector<StyledLine> rows;
    for (const RuleDoc& rule : get_rule_docs()) {
      if (rule.group == group) {
        rows.push_back({{std::string(to_string(rule.id)), TextStyle::accent}, rule.summary});
      }
    }
    writer.write_paragraph({{group, TextStyle::bold}});
    writer.write_table(2, rows);
    writer.write_blank_line();
  }
  writer.write_paragraph({{"`cuvet rule ID` shows the documentation of a rule", TextStyle::dim}});
}

void write_rule(TerminalWriter& writer, const RuleDoc& rule) {
  writer.write_paragraph({{std::string(to_string(rule.id)), TextStyle::accent},
                          {": " + rule.summary, TextStyle::bold}});
  for (const RuleSection& section : make_rule_sections(rule)) {
    writer.write_blank_line();
    if (!section.title.empty()) writer.write_paragraph({{section.title, TextStyle::bold}});
    const std::string body =
        replace_all(replace_all(std::string(trim(section.body)), "\n\n", "\r"), "\n", " ");
    for (const std::string_view paragraph : split_tokens(body, "\r")) {
      if (paragraph.data() != body.data()) writer.write_blank_line();
      writer.write_paragraph({"  "}, {std::string(paragraph)});
    }
    for (const std::string& item : section.items) writer.write_paragraph({"  - "}, {item});
  }
}

std::string format_rule_list_markdown() {
  std::string text =
      format_string("{}# Rules\n\n`cuvet rule ID` prints the same pages.\n", k_generated_notice);
  for (const std::string& group : list_rule_groups()) {
    text += format_string("\n## {}\n\n| Id | Meaning |\n|---|---|\n", group);
    for (const RuleDoc& rule : get_rule_docs()) {
      if (rule.group == group) {
        text += format_string("| [`{0}`]({0}.md) | {1} |\n", to_string(rule.id), rule.summary);
      }
    }
  }
  return text;
}

std::string format_rule_markdown(const RuleDoc& rule) {
  std::string text =
      format_string("{}# `{}`\n\n{}.\n", k_generated_notice, to_string(rule.id), rule.summary);
  for (const RuleSection& section : make_rule_sections(rule)) {
    if (!section.title.empty()) text += format_string("\n## {}\n", section.title);
    text += "\n";
    if (!section.body.empty()) text += format_string("{}\n", trim(section.body));
    for (const std::string& item : section.items) {
      const std::string_view fence = item.contains('`') ? "`` " : "`";
      text += section.has_code_items ? format_string("- {}{}{}\n", fence, item,
                                                     std::string(fence.rbegin(), fence.rend()))
                                     : format_string("- {}\n", item);
    }
  }
  return text;
}

}  // namespace cuvet
