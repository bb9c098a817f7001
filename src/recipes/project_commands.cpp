#include "knowledge/indexes.hpp"
#include "knowledge/packages.hpp"
#include "recipes/installers.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr std::string_view k_project_value_options =
    "-p --python --extra -E --extras --group --with --only --only-group --no-group --without "
    "--directory --project -C --cache-dir --link-mode --no-install-package --package --index "
    "--index-url --default-index --extra-index-url --index-strategy --with-requirements --env-file "
    "--color --config-file --exclude-newer --resolution";
// Options that do not affect package selection, or that are modelled below.
constexpr std::string_view k_known_project_options =
    "-p --python --extra -E --extras --all-extras --group --with --all-groups --dev --no-dev "
    "--no-default-groups --directory --project -C --cache-dir --link-mode --frozen --locked "
    "--no-install-project --no-install-workspace --no-editable --no-cache -n --compile-bytecode "
    "--no-progress -q --quiet -v --verbose --inexact --active --no-build-isolation --no-root "
    "--sync "
    "--no-interaction --no-ansi --ansi --no-directory --compile --env-file --color --offline "
    "--no-group --without --native-tls --refresh -m --module";

Strings list_normalized_names(const ParsedArguments& arguments, std::string_view options) {
  Strings names;
  for (const ShellWord& value : arguments.get_values(options)) {
    for (const std::string_view name : split_tokens(value.text, ", ")) {
      names.push_back(normalize_package_name(name));
    }
  }
  return names;
}

void report_unchecked_uv_variables(RecipeBuilder& builder, const Evidence& origin) {
  for (const std::string_view name :
       split_tokens("UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS "
                    "UV_EXCLUDE_NEWER UV_RESOLUTION UV_CONFIG_FILE")) {
    const std::string value = builder.recipe.variables.get_value(name);
    const bool is_mirror =
        name.contains("INDEX") && !value.contains('$') && parse_index_url(value).is_pypi();
    if (!value.empty() && !is_mirror) {
      builder.report_unchecked(origin, format_string("{} was not evaluated", name), true);
    }
  }
}

void sync_project(RecipeBuilder& builder, const std::string& program,
                  const ParsedArguments& arguments, const Evidence& origin) {
  for (const auto& [name, value] : arguments.options) {
    const bool is_main_group = name == "--only" && value.text == "main";
    if (!value.is_certain || (!contains_token(k_known_project_options, name) && !is_main_group)) {
      builder.report_unchecked(origin, "the option " + name + " was not evaluated", true);
    }
  }
  ++builder.install_step;
  builder.has_synced_project = true;
  const ProjectSelection selection{
      .extras = list_normalized_names(arguments, "--extra -E --extras"),
      .groups = list_normalized_names(arguments, "--group --with"),
      .has_all_extras = arguments.has_any_option("--all-extras"),
      .has_all_groups = arguments.has_any_option("--all-groups"),
      .has_default_groups =
          !arguments.has_any_option("--no-dev --no-default-groups --only --without --no-group")};
  const std::string directory_option = arguments.get_last_value("--directory --project -C");
  const std::string directory = directory_option.empty() ? "." : directory_option;
  if (const auto lock_file = builder.open_file(join_path(directory, program + ".lock"))) {
    return builder.read_source(*lock_file, [&](const SourceFile& file) {
      read_lock_file(builder, file, selection.extras);
    });
  }
  if (program == "uv") report_unchecked_uv_variables(builder, origin);
  builder.include_file(join_path(directory, "pyproject.toml"), origin,
                       [&](const SourceFile& file) { read_pyproject(builder, file, selection); });
}

// `uv run` first syncs the project, and then adds the packages of --with.
void prepare_uv_run(RecipeBuilder& builder, const SourceFile& source,
                    const ParsedArguments& arguments, const Evidence& origin) {
  if (!arguments.has_any_option("--no-sync --no-project") && !builder.has_synced_project &&
      builder.open_file("pyproject.toml")) {
    sync_project(builder, "uv", arguments, origin);
  }
  std::vector<ShellWord> install_arguments{{{"install"}}};
  install_arguments.append_range(arguments.get_values("--with"));
  if (install_arguments.size() > 1) {
    read_pip_command(builder, source, install_arguments, Installer::uv_pip);
  }
}

}  // namespace

void read_tool_install(RecipeBuilder& builder, const SourceFile& source, ShellWords argv) {
  const ParsedArguments arguments(argv.subspan(1), {"-p --python --with --from --spec --pip-args"});
  std::vector<ShellWord> packages = arguments.get_values("--with --from --spec");
  const auto first_package = std::ranges::find_if(arguments.operands, [](const ShellWord& word) {
    return !contains_token("tool install run", word.text);
  });
  if (first_package == arguments.operands.end() ||
      contains_token("ensurepath list update-shell", first_package->text)) {
    return;
  }
  packages.push_back(*first_package);
  for (const ShellWord& package : packages) {
    const std::string name = parse_requirement(package.text).name;
    if (builder.get_catalogue().is_cuda_related(name)) {
      builder.report_unchecked(source.make_evidence(argv),
                               "what this command installs was not evaluated", true);
    } else if (classify_dependencies(name, Ecosystem::pip) != DependencyClass::independent) {
      builder.report_unchecked(source.make_evidence(argv), "dependencies not resolved",
                               Relevance::without_framework);
    }
  }
}

std::optional<std::vector<ShellWord>> read_project_command(RecipeBuilder& builder,
                                                           const SourceFile& source,
                                                           ShellWords argv) {
  const std::string program = get_file_name(argv[0].text);
  const Evidence origin = source.make_evidence(argv);
  const OptionSyntax leading_options{.value_options = k_project_value_options,
                                     .stops_at_operand = true};
  const ParsedArguments global_arguments(argv.subspan(1), leading_options);
  if (global_arguments.operands.empty()) return std::nullopt;
  const std::string& subcommand = global_arguments.operands[0].text;
  const ShellWords subcommand_arguments = ShellWords(global_arguments.operands).subspan(1);
  if (subcommand == "pip") {
    read_pip_command(builder, source, subcommand_arguments, Installer::uv_pip);
    return std::nullopt;
  }
  ParsedArguments arguments(subcommand_arguments, subcommand == "run"
                                                      ? leading_options
                                                      : OptionSyntax{k_project_value_options});
  arguments.options.append_range(global_arguments.options);
  const Version python_version(arguments.get_last_value("-p --python"));
  if (python_version.size() > 1 && subcommand != "tool") {
    builder.recipe.python = python_version.get_major_minor();
  }
  if (subcommand == "run") {
    if (program == "uv") prepare_uv_run(builder, source, arguments, origin);
    return arguments.operands;
  }
  if (subcommand == "tool") {
    read_tool_install(builder, source, argv);
  } else if (contains_token("add remove update", subcommand)) {
    builder.report_unchecked(origin, "what this command installs was not evaluated", true);
  } else if (subcommand == "export") {
    const std::string output_path =
        ParsedArguments(subcommand_arguments, {"-o --output --output-file"})
            .get_last_value("-o --output --output-file");
    if (!output_path.empty()) builder.invalidate_file(output_path, origin);
  } else if (contains_token("venv sync install", subcommand)) {
    builder.is_in_new_environment = builder.is_in_new_environment || program == "uv";
    if (subcommand != "venv") sync_project(builder, program, arguments, origin);
  }
  return std::nullopt;
}

}  // namespace cuvet
