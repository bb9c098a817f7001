#include "knowledge/frameworks.hpp"
#include "recipes/commands.hpp"
#include "recipes/installers.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// Matches installers of package managers and toolchains, which install no Python GPU package.
bool is_tool_installer(std::string_view name) {
  static const Regex k_tool_installer_pattern(
      R"((?:mini|ana)conda|(?:mini|mamba)forge|micro\.?mamba|conda\.sh|mamba\.sh|astral\.sh|uv-install|python-poetry|(?:get|install)-p(?:ip|oetry)|pixi\.sh|pyenv|)"
      R"(rustup|\.(?:cargo|local/bin)/env$|^/environment$|aws/install|nodesource|\bnvm\b|git-lfs|cmake-\d|bazel|llvm\.sh|oh-?my-?zsh|code-server)");
  return k_tool_installer_pattern.has_match(name);
}

bool has_installer_name(const std::string& path) {
  static const Regex k_installer_name_pattern(
      "install|setup|bootstrap|launch|provision|deps|requirements");
  return k_installer_name_pattern.has_match(get_file_name(path));
}

void read_script_text(RecipeBuilder& builder, const SourceFile& script, ShellWords arguments,
                      bool is_sourced) {
  const std::string working_directory = builder.recipe.variables.working_directory;
  const auto interpret_script = [&] {
    builder.read_source(script, [&](const SourceFile& script_source) {
      read_script(builder, script_source,
                  std::vector<ExpandedWord>(arguments.begin(), arguments.end()));
    });
  };
  if (is_sourced) return interpret_script();
  builder.run_in_variable_scope(interpret_script);
  builder.recipe.variables.working_directory = working_directory;
}

// `argv` is the script's path and its arguments.
void read_script_file(RecipeBuilder& builder, const SourceFile& source, ShellWords argv,
                      bool is_sourced) {
  const ShellWord& file = argv[0];
  const Evidence origin = source.make_evidence(file);
  if (get_file_name(file.text) == "activate") {
    record_environment_switch(builder, get_parent_path(file.text));
    return record_activation(builder, origin);
  }
  if (is_tool_installer(file.text) || (is_sourced && file.text.ends_with("rc"))) return;
  // Outside an image, system scripts belong to the target machine, so the local copies are not
  // read.
  const bool is_system_script =
      matches_any_glob({"etc", "opt", "usr"}, std::string(split(trim(file.text, "/"), "/")[0])) &&
      file.text.starts_with('/');
  const bool is_readable =
      file.is_certain && !builder.is_startup_file && (builder.is_in_image() || !is_system_script);
  if (const auto script = is_readable ? builder.open_file(file.text) : std::nullopt) {
    return read_script_text(builder, *script, argv.subspan(1), is_sourced);
  }
  builder.recipe.is_self_contained = false;
  builder.report_unchecked(origin, "that script was not read",
                           !builder.is_startup_file && !(is_sourced && is_system_script));
}

}  // namespace

std::string find_copied_program(const RecipeBuilder& builder, const std::string& name) {
  if (name.contains('/') || !builder.is_in_image()) return "";
  for (const char* directory : {"/usr/local/bin", "/usr/bin"}) {
    if (builder.read_file_prefix(join_path(directory, name))) return join_path(directory, name);
  }
  return "";
}

void record_environment_switch(RecipeBuilder& builder, const std::string& name) {
  if (!name.empty()) {
    builder.environment_name =
        get_file_name(get_file_name(name) == "bin" ? get_parent_path(name) : name);
  }
}

void record_activation(RecipeBuilder& builder, const Evidence& origin) {
  if (builder.is_in_new_environment || builder.is_in_image() || builder.is_startup_file) return;
  constexpr std::string_view k_reason = "that environment was not read; pass it to cuvet too";
  builder.recipe.job ? builder.report_unchecked(origin, k_reason, true)
                     : builder.report_unchecked(origin, k_reason, Relevance::without_framework);
}

void read_shell_command(RecipeBuilder& builder, const SourceFile& source,
                        const ScriptCommand& command, ShellWords argv) {
  const bool is_sourced = contains_token("source .", argv[0].text);
  const ShellWords shell_arguments = argv.subspan(1);
  const bool changes_user = contains_token("su runuser", get_file_name(argv[0].text));
  const ParsedArguments arguments(shell_arguments,
                                  {.value_options = "-o -O", .stops_at_operand = true});
  const auto inline_option = std::ranges::find_if(shell_arguments, [](const ShellWord& word) {
    return word.text == "--command" || (matches_glob("-*c*", word.text) && word.text[1] != '-');
  });
  const auto read_inline_script = [&](const std::string& text, SourcePosition start) {
    builder.read_source({source.name, source.path, text, start},
                        [&](const SourceFile& script) { read_script(builder, script); });
  };
  if (!is_sourced && shell_arguments.end() - inline_option >= 2 &&
      (changes_user || arguments.has_any_option("-c"))) {
    const ShellWord& text = inline_option[1];
    if (!text.is_certain && (!text.text.contains(' ') || text.text.starts_with("$("))) {
      if (is_tool_installer(text.text)) return;
      return builder.report_unchecked(source.make_evidence(text), "that script was not read", true);
    }
    read_inline_script(text.text, drop_columns(text.range).begin);
  } else if (!command.here_document.text.empty()) {
    read_inline_script(command.here_document.text, command.here_document.range.begin);
  } else if (!command.upstream_command.empty() &&
             (arguments.operands.empty() || arguments.has_any_option("-s") ||
              arguments.operands[0].text == "-")) {
    if (is_tool_installer(command.upstream_command)) return;
    builder.report_unchecked(source.make_evidence(drop_columns(argv[0].range),
                                                  command.upstream_command + "| " + argv[0].text),
                             "that script was not read", true);
  } else if (changes_user && std::ranges::contains(shell_arguments, "--", &ShellWord::text)) {
    builder.report_unchecked(source.make_evidence(argv), "that command was not evaluated", true);
  } else if (!arguments.operands.empty() && !changes_user) {
    read_script_file(builder, source, arguments.operands, is_sourced);
  }
}

void read_program_command(RecipeBuilder& builder, const SourceFile& source, ShellWords argv) {
  static const Regex k_shebang_pattern(R"(^#!.*\b(?:ba|z|k|da)?sh\b)");
  const ShellWord& program = argv[0];
  if (const std::string path = find_copied_program(builder, program.text); !path.empty()) {
    std::vector<ShellWord> resolved_argv(argv.begin(), argv.end());
    resolved_argv[0].text = path;
    return read_program_command(builder, source, resolved_argv);
  }
  if (program.text.ends_with(".sh")) return read_script_file(builder, source, argv, false);
  if (program.text.ends_with(".py") ||
      contains(get_framework_table().script_launchers, program.text)) {
    return read_python_script(builder, source, program);
  }
  if (!program.text.contains('/') || builder.is_startup_file) return;
  const Evidence origin = source.make_evidence(program);
  const auto prefix = program.is_certain ? builder.read_file_prefix(program.text) : std::nullopt;
  if (prefix ? k_shebang_pattern.has_match(*prefix) : has_installer_name(program.text)) {
    return read_script_file(builder, source, argv, false);
  }
  if (builder.is_in_image()) return;
  // A batch job's program is assumed to use the toolkit that the job loads.
  builder.report_unchecked(origin, "that program was not read; pass it to cuvet too",
                           builder.recipe.job ? Relevance::never : Relevance::without_framework);
}

void read_python_script(RecipeBuilder& builder, const SourceFile& source, const ShellWord& script) {
  static const Regex k_subprocess_pattern(
      R"(subprocess|os\.system|run_pip|pip\.main|pip\._internal)");
  static const Regex k_pip_install_pattern(R"(\bpip\b.{0,40}\binstall\b|run_pip)");
  const Evidence origin = source.make_evidence(script);
  if (is_tool_installer(script.text) || script.text == "-" || builder.is_startup_file) return;
  if (get_file_name(script.text) == "setup.py") {
    return read_local_project(builder, get_parent_path(script.text), origin);
  }
  const auto file = script.is_certain && script.text.ends_with(".py")
                        ? builder.open_file(script.text)
                        : std::nullopt;
  if (file ? (k_subprocess_pattern.has_match(file->text) &&
              k_pip_install_pattern.has_match(file->text)) ||
                 file->text.contains("# /// script")
           : script.text.ends_with(".py") && has_installer_name(script.text)) {
    builder.report_unchecked(origin, "what that script installs was not evaluated", true);
  } else if (!builder.is_in_image()) {
    builder.report_unchecked(origin, "the Python environment that runs it was not read",
                             Relevance::without_framework);
  }
}

}  // namespace cuvet
