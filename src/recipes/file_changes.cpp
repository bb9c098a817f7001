#include "knowledge/frameworks.hpp"
#include "recipes/commands.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

bool is_installer_configuration(const std::string& path) {
  return contains_token("pip.conf uv.toml .condarc condarc pinned", get_file_name(path));
}

// Whether a sed expression can change a requirement on a GPU package, or an index.
bool may_change_gpu_requirement(const ShellWord& expression, const CatalogueView& catalogue) {
  const std::string text = to_lowercase(expression.text);
  const auto is_gpu_package = [&](std::string_view token) {
    return catalogue.is_cuda_related(normalize_package_name(token)) || token.starts_with("cu") ||
           token == "cpu";
  };
  const auto tokens = split_tokens(text, " /|#^$=<>~!.*+\\;,[]()");
  const bool has_name = std::ranges::any_of(
      tokens, [](std::string_view token) { return token.size() > 2 && is_letter(token[0]); });
  return !expression.is_certain || text.contains("index") || text.contains("nvidia") ||
         std::ranges::any_of(tokens, is_gpu_package) || (!has_name && !text.contains("\\r"));
}

// `text` is the file's new contents, or nullopt if unknown.
void record_file_write(RecipeBuilder& builder, const std::string& path,
                       std::optional<std::string_view> text, const Evidence& origin) {
  builder.invalidate_file(path, origin);
  check_installer_configuration(builder, path, text, origin);
  if (matches_any_glob({"*shrc", "*profile", "environment"}, get_file_name(path)) && text &&
      contains_recipe_keyword(*text) && (text->contains("PIP_") || text->contains("UV_"))) {
    builder.report_unchecked(origin, "the installer's settings in that file were not evaluated",
                             true);
  }
}

void read_redirection(RecipeBuilder& builder, const SourceFile& source,
                      const ScriptCommand& command, ShellWords argv) {
  const RawWord& here_document = command.here_document;
  const bool is_cat = get_file_name(argv[0].text) == "cat";
  const std::string text = join_words(argv) + here_document.text;
  record_file_write(
      builder, command.output_path,
      is_cat && here_document.text.empty() ? std::nullopt : std::optional<std::string_view>(text),
      source.make_evidence(argv));
  if (is_cat && !here_document.text.empty() && !command.appends_output) {
    builder.write_file(command.output_path,
                       {source.name, "", here_document.text, here_document.range.begin});
  }
}

void read_copy_command(RecipeBuilder& builder, const std::string& path,
                       const std::string& destination, const Evidence& origin) {
  const auto source_file =
      is_installer_configuration(path) ? builder.open_file(path) : std::nullopt;
  if (source_file) {
    check_installer_configuration(builder, source_file->path, source_file->text, origin);
  }
  builder.invalidate_file(join_path(destination, get_file_name(path)), origin);
  record_file_write(builder, destination,
                    source_file ? std::optional<std::string_view>(source_file->text) : std::nullopt,
                    origin);
}

// `argv` is a wget or curl command.
void read_download_command(RecipeBuilder& builder, ShellWords argv, const Evidence& origin) {
  const std::string_view option =
      get_file_name(argv[0].text) == "wget" ? "-O --output-document" : "-o --output";
  const ParsedArguments arguments(argv.subspan(1), {option});
  const bool has_output_option = arguments.has_any_option(option);
  for (const ShellWord& file :
       has_output_option ? arguments.get_values(option) : arguments.operands) {
    record_file_write(builder, has_output_option ? file.text : get_file_name(file.text),
                      std::nullopt, origin);
  }
}

void read_sed_command(RecipeBuilder& builder, const ParsedArguments& arguments,
                      const Evidence& origin) {
  if (!arguments.has_any_option("-i --in-place") || arguments.operands.empty()) return;
  std::vector<ShellWord> expressions = arguments.get_values("-e --expression");
  if (expressions.empty()) expressions = {arguments.operands[0]};
  const auto is_relevant = [&](const ShellWord& expression) {
    return may_change_gpu_requirement(expression, builder.get_catalogue());
  };
  if (std::ranges::none_of(expressions, is_relevant)) return;
  for (const ShellWord& file : arguments.operands) builder.invalidate_file(file.text, origin);
}

}  // namespace

void check_installer_configuration(RecipeBuilder& builder, const std::string& path,
                                   std::optional<std::string_view> text, const Evidence& origin) {
  static const Regex k_relevant_setting_pattern(
      join(list_recipe_keywords(), "|") +
      R"(|constraint|override|exclude-newer|resolution|find-links|no-deps|\$)");
  // `custom_channels` only redirects conda's channels to a mirror.
  if (is_installer_configuration(path) && (!text || (k_relevant_setting_pattern.has_match(*text) &&
                                                     !text->contains("custom_channels")))) {
    builder.report_unchecked(origin, "the installer's settings in that file were not evaluated",
                             true);
  }
}

void check_copied_configuration(RecipeBuilder& builder, const std::string& path,
                                const std::string& destination, const Evidence& origin) {
  const bool is_directory =
      contains_token(".pip pip", get_file_name(trim(destination, "/"))) && !path.contains(".conf");
  const std::string copied_path =
      is_installer_configuration(destination)
          ? destination
          : join_path(destination, is_directory ? "pip.conf" : get_file_name(path));
  if (!is_installer_configuration(copied_path)) return;
  const auto file = builder.open_file(copied_path);
  check_installer_configuration(builder, copied_path,
                                file ? std::optional<std::string_view>(file->text) : std::nullopt,
                                origin);
}

bool read_file_changes(RecipeBuilder& builder, const SourceFile& source,
                       const ScriptCommand& command, ShellWords argv) {
  const std::string program = get_file_name(argv[0].text);
  const bool is_print_command = contains_token("echo printf cat", program);
  if (command.output_path.empty() && !contains_token("sed tee mv cp wget curl", program)) {
    return is_print_command;
  }
  const Evidence origin = source.make_evidence(argv);
  if (!command.output_path.empty()) read_redirection(builder, source, command, argv);
  const ParsedArguments arguments(argv.subspan(1), {"-e --expression"});
  const std::vector<ShellWord>& operands = arguments.operands;
  if (program == "tee") {
    const std::string text = command.upstream_command + command.here_document.text;
    for (const ShellWord& file : operands) record_file_write(builder, file.text, text, origin);
  } else if (contains_token("cp mv", program) && operands.size() == 2) {
    read_copy_command(builder, operands[0].text, operands[1].text, origin);
  } else if (contains_token("wget curl", program)) {
    read_download_command(builder, argv, origin);
  } else if (program == "sed") {
    read_sed_command(builder, arguments, origin);
  }
  return is_print_command || contains_token("sed tee", program);
}

}  // namespace cuvet
