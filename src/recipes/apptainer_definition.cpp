#include "recipes/commands.hpp"

namespace cuvet {
namespace {

struct DefinitionSection {
  std::string name;
  SourceFile body;
};

// Returns the sections of the last stage. The first element is the header, with an empty `name`.
std::vector<DefinitionSection> split_definition_sections(const SourceFile& source) {
  std::vector<DefinitionSection> sections;
  uint64_t line_number = 0;
  for (const std::string_view line : split(source.text, "\n")) {
    ++line_number;
    const std::string lowercase_line = to_lowercase(trim(line));
    if (lowercase_line.starts_with("bootstrap:") || sections.empty()) {
      sections = {{"", {source.name, source.path, "", {line_number, 1}}}};
    }
    if (lowercase_line.size() > 1 && lowercase_line[0] == '%' && is_letter(lowercase_line[1])) {
      sections.push_back({lowercase_line.substr(1, lowercase_line.find_first_of(" \t") - 1),
                          {source.name, source.path, "", {line_number + 1, 1}}});
    } else {
      sections.back().body.text.append(line) += '\n';
    }
  }
  return sections;
}

void substitute_build_arguments(std::vector<DefinitionSection>& sections, ExpansionBudget& budget) {
  const auto arguments = std::ranges::find(sections, "arguments", &DefinitionSection::name);
  const std::string text = arguments == sections.end() ? "" : arguments->body.text.substr(0, 4096);
  for (const std::string_view line : split_tokens(text, "\n")) {
    const std::string name(parse_assignment_name(trim(line)));
    const std::string_view value = trim(line.substr(line.find('=') + 1), " \"'");
    if (name.empty() || value.contains("{{")) continue;
    for (DefinitionSection& section : sections) {
      // An upper bound on the size of the result.
      budget.charge_bytes(section.body.text.size() +
                          std::ranges::count(section.body.text, '{') / 2 * value.size());
      std::string substituted_text = replace_all(
          replace_all(section.body.text, "{{ " + name + " }}", value), "{{" + name + "}}", value);
      // A substitution shifts the text that follows it.
      if (substituted_text != section.body.text) section.body.start.column = 0;
      section.body.text = std::move(substituted_text);
    }
  }
}

void read_definition_header(RecipeBuilder& builder, const SourceFile& header) {
  SourceCursor cursor(header.text, header.start);
  for (const std::string_view line : split(header.text, "\n")) {
    if (to_lowercase(trim(line)).starts_with("from:")) {
      const std::string_view image =
          trim(line.substr(0, line.find(" #")).substr(line.find(':') + 1));
      builder.recipe.image = {
          std::string(image),
          header.make_evidence(cursor.find_range(image.empty() ? line : image), line)};
    }
  }
  if (!builder.recipe.image) {
    builder.recipe.image = {
        "", header.make_evidence(drop_columns({header.start}), split(header.text, "\n").front())};
  }
}

}  // namespace

void read_apptainer_definition(RecipeBuilder& builder, const SourceFile& source) {
  builder.recipe.kind = Recipe::Kind::definition;
  builder.enter_image();
  std::vector<DefinitionSection> sections = split_definition_sections(source);
  substitute_build_arguments(sections, builder.get_budget());
  read_definition_header(builder, sections.front().body);
  for (const DefinitionSection& section : sections) {
    for (const std::string_view line :
         split_tokens(section.name == "files" ? std::string_view(section.body.text) : "", "\n")) {
      const auto paths = split_tokens(line, " \t");
      if (!paths.empty() && !paths[0].starts_with('#')) {
        builder.record_copy(std::string(paths.front()), std::string(paths.back()));
        check_copied_configuration(
            builder, std::string(paths.front()), std::string(paths.back()),
            section.body.make_evidence(drop_columns({section.body.start}), line));
      }
    }
  }
  // Variables set in %post do not persist to run time, and %environment does not apply during
  // %post.
  for (const char* name : {"post", "environment"}) {
    builder.recipe.variables = {};
    for (const DefinitionSection& section : sections) {
      // An app's install section runs after %post, and the run script at each start.
      const bool installs_packages =
          section.name == "appinstall" ||
          (section.name == "runscript" && section.body.text.contains(" install "));
      if (section.name == name || (installs_packages && std::string_view(name) == "post")) {
        builder.read_source(section.body,
                            [&](const SourceFile& body) { read_script(builder, body); });
      }
    }
  }
}

}  // namespace cuvet
