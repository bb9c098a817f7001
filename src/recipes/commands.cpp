// Dispatches each shell command to the reader that models its program.

#include "recipes/commands.hpp"

#include <array>

#include "facts/parse_error.hpp"
#include "recipes/installers.hpp"
#include "support/format.hpp"
#include "support/path.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

// A program that runs the rest of its command line.
struct WrapperCommand {
  std::string_view programs;
  std::string_view options_with_value;
  size_t wrapper_operand_count = 0;
};

constexpr std::array k_wrapper_commands{
    WrapperCommand{"sudo doas env exec time nohup command builtin retry setsid", "-u -g -C"},
    WrapperCommand{"nice ionice stdbuf", "-n -c -i -o -e"},
    WrapperCommand{"timeout", "-k -s --kill-after --signal", 1},
    WrapperCommand{"gosu su-exec flock", "-w", 1},
    WrapperCommand{"srun mpirun", "-n -N -c -p -t -A -w -G -np --ntasks --nodes --gres --gpus"},
};

bool is_python_name(const std::string& program) {
  return program == "python" || matches_glob("python[23]*", program);
}

// Fallback heuristic for an unmodelled command: matches an installer at any position in `argv`.
bool may_install_packages(ShellWords argv, const CatalogueView& catalogue) {
  static const Regex k_installer_pattern(
      R"((?:^|[^\w.-]|-m)(?:(?:pip[\d.]*|uv|poetry|conda|conda-lock|mamba|micromamba|pipenv|pdm|pixi|hatch|rye|flit|spack|mim|ltt))"
      R"([\s"',]+(?:\S+\s+){0,4}\W*(?:(?:un)?install|add|sync|create|update)\b|pip-sync|easy_install|)"
      R"((?:pixi|hatch|rye) run\b|(?:make|just|task|invoke) (?:deps|setup|requirements|v?env)\b))");
  const auto is_install_subcommand = [](const ShellWord& word) {
    return contains_token("install add", word.text);
  };
  const auto is_gpu_requirement = [&](const ShellWord& word) {
    return !word.text.empty() && catalogue.is_cuda_related(parse_requirement(word.text).name);
  };
  if (std::ranges::any_of(argv, is_install_subcommand) &&
      (!argv[0].is_certain || std::ranges::any_of(argv, is_gpu_requirement))) {
    return true;
  }
  return k_installer_pattern.has_match(join_words(argv));
}

class CommandInterpreter {
 public:
  CommandInterpreter(RecipeBuilder& builder, const SourceFile& source, const ScriptCommand& command)
      : builder_(&builder), source_(&source), command_(&command) {}

  void run_command(ShellWords argv) {
    constexpr int k_max_wrapper_count = 32;
    if (++wrapper_count_ > k_max_wrapper_count) {
      throw ParseError(command_->words[0].range.begin,
                       format_string("wrapper command count exceeds {}", k_max_wrapper_count));
    }
    if (argv.size() == 1 && append_to_variable(argv[0])) return;
    const auto first_non_assignment = std::ranges::find_if(
        argv, [](const ShellWord& word) { return parse_assignment_name(word.text).empty(); });
    const ShellWords assignments(argv.begin(), first_non_assignment);
    if (first_non_assignment == argv.end()) return assign_variables(assignments);
    if (assignments.empty()) return dispatch_command(argv);
    builder_->run_in_variable_scope([&] {
      assign_variables(assignments);
      dispatch_command({first_non_assignment, argv.end()});
    });
  }

  // For a branch that is not taken: reports possible installs as unchecked, and marks the variables
  // that it assigns as uncertain.
  void run_alternative(ShellWords argv) {
    const bool is_declaration =
        contains_token("export declare local readonly typeset", argv[0].text);
    if (is_declaration || !parse_assignment_name(argv.back().text).empty()) assign_variables(argv);
    if (argv.size() == 1) append_to_variable(argv[0]);
    RecipeBuilder scratch_builder = builder_->make_scratch_builder();
    CommandInterpreter(scratch_builder, *source_, *command_).run_command(argv);
    if (!scratch_builder.recipe.package_requests.empty() ||
        !scratch_builder.recipe.system_packages.empty() ||
        std::ranges::any_of(scratch_builder.unchecked, &Unchecked::affects_verdict)) {
      builder_->report_unchecked_version(source_->make_evidence(argv),
                                         "a condition decides whether this runs instead");
    }
  }

 private:
  void assign_variables(ShellWords assignments) {
    for (const ShellWord& word : assignments) {
      const std::string name(parse_assignment_name(word.text));
      if (name.empty()) continue;
      const std::string value = word.text.substr(name.size() + 1);
      const std::string* old_value = find_map_value(builder_->recipe.variables.values, name);
      const bool is_branch_dependent =
          old_value == nullptr
              ? command_->is_alternative
              : *old_value != value && (command_->is_alternative || command_->is_conditional);
      builder_->set_variable(name, value, word.is_certain && !is_branch_dependent,
                             source_->make_evidence(word));
      if (!word.is_certain) report_if_installing({&word, 1});
    }
  }

  // NAME+=text
  bool append_to_variable(const ShellWord& word) {
    const size_t operator_offset = word.text.find("+=");
    const std::string name = word.text.substr(0, operator_offset);
    if (operator_offset == std::string::npos || parse_assignment_name(name + "=") != name) {
      return false;
    }
    const EnvironmentVariables& variables = builder_->recipe.variables;
    ShellWord assignment = word;
    assignment.text =
        name + "=" + variables.get_value(name) + word.text.substr(operator_offset + 2);
    assignment.is_certain =
        word.is_certain && !variables.uncertain.contains(name) && !word.text.contains("+=(");
    assign_variables({&assignment, 1});
    return true;
  }

  void change_directory(const std::string& program, ShellWords operands) {
    std::string& current_directory = builder_->recipe.variables.working_directory;
    Strings& stack = builder_->directory_stack;
    if (program == "popd" && !stack.empty()) {
      current_directory = stack.back();
      stack.pop_back();
    } else if (!operands.empty()) {
      builder_->get_budget().charge_bytes(current_directory.size());
      if (program == "pushd") stack.push_back(current_directory);
      const std::string next_directory = operands[0].text == "-"
                                             ? builder_->recipe.variables.get_value("OLDPWD")
                                             : operands[0].text;
      builder_->recipe.variables.values["OLDPWD"] = current_directory;
      if (operands[0].is_certain) current_directory = builder_->make_absolute(next_directory);
    }
  }

  void declare_variables(ShellWords declarations) {
    assign_variables(declarations);
    // `export $(cat .env)` can set any option of an installer.
    for (const ShellWord& word : declarations) {
      if (word.is_certain || !word.text.starts_with("$(")) continue;
      for (const char* name : {"PIP_CONFIG_FILE", "UV_CONFIG_FILE"}) {
        builder_->set_variable(name, "$(...)", false, source_->make_evidence(word));
      }
    }
  }

  void report_if_installing(ShellWords argv) {
    if (!may_install_packages(argv, builder_->get_catalogue())) return;
    builder_->report_unchecked(source_->make_evidence(argv),
                               "what this command installs was not evaluated", true);
  }

  void dispatch_command(ShellWords argv) {
    const std::string program = get_file_name(argv[0].text);
    const ShellWords program_arguments = argv.subspan(1);
    if (run_wrapper(program, argv) || run_builtin(program, argv)) return;
    if (const auto inner_command = read_container_command(*builder_, *source_, *command_, argv)) {
      return run_command(*inner_command);
    }
    read_compilation(*builder_, *source_, argv);
    if (read_file_changes(*builder_, *source_, *command_, argv)) {
      for (const ShellWord& word : program_arguments) {
        if (word.text.starts_with("$(")) report_if_installing({&word, 1});
      }
      return;
    }
    // An interpreter path selects that interpreter's environment.
    if (argv[0].text.contains("/bin/p")) {
      record_environment_switch(*builder_, get_parent_path(argv[0].text));
    }
    if (program == "pip" || matches_glob("pip[23]*", program)) {
      if (parse_python_version_suffix(program)) {
        builder_->recipe.python = parse_python_version_suffix(program);
      }
      read_pip_command(*builder_, *source_, program_arguments, Installer::pip);
    } else if (is_python_name(program) || (!argv[0].is_certain && !program_arguments.empty() &&
                                           program_arguments[0].text == "-m")) {
      run_python(program, argv);
    } else if (contains_token("conda mamba micromamba", program) && !program_arguments.empty()) {
      run_conda(argv);
    } else if (contains_token("uv poetry", program) && !program_arguments.empty()) {
      if (const auto inner_command = read_project_command(*builder_, *source_, argv)) {
        run_command(*inner_command);
      }
    } else if (contains_token("apt apt-get yum dnf microdnf zypper module ml", program)) {
      read_system_command(*builder_, *source_, argv);
    } else if (contains_token("bash sh zsh dash su runuser source .", program)) {
      read_shell_command(*builder_, *source_, *command_, argv);
    } else {
      run_other_program(program, argv);
    }
  }

  void run_other_program(const std::string& program, ShellWords argv) {
    if (contains_token("tar dpkg rpm cp ln", program) || program.ends_with(".run")) {
      const std::string command_line = join_words(argv);
      if (mentions_cuda(command_line) && !command_line.contains("keyring") &&
          !command_line.contains("stubs")) {
        builder_->recipe.is_self_contained = false;
      }
      return;
    }
    if (program == "virtualenv") builder_->is_in_new_environment = true;
    if (contains_token("pipx uvx", program)) read_tool_install(*builder_, *source_, argv);
    if (program == "pyenv" && argv.size() > 2 &&
        contains_token("global local shell", argv[1].text) && Version(argv[2].text).size() > 1) {
      builder_->recipe.python = Version(argv[2].text).get_major_minor();
    }
    report_if_installing(argv);
    read_program_command(*builder_, *source_, argv);
  }

  bool run_builtin(const std::string& program, ShellWords argv) {
    const ShellWords operands = argv.subspan(1);
    if (contains_token("export declare local readonly typeset", program)) {
      declare_variables(operands);
    } else if (program == "unset") {
      for (const ShellWord& name : operands) builder_->unset_variable(name.text);
    } else if (program == "read") {
      for (const ShellWord& name : operands) {
        builder_->set_variable(name.text, "", false, source_->make_evidence(argv));
      }
    } else if (contains_token("cd pushd popd", program)) {
      change_directory(program, operands);
    } else if (program == "eval" && std::ranges::all_of(operands, &ShellWord::is_certain)) {
      builder_->read_source(
          {source_->name, source_->path, join_words(operands), drop_columns(argv[0].range).begin},
          [&](const SourceFile& script) { read_script(*builder_, script); });
    } else {
      return program == "alias";
    }
    return true;
  }

  bool run_wrapper(const std::string& program, ShellWords argv) {
    const auto* wrapper =
        std::ranges::find_if(k_wrapper_commands, [&](const WrapperCommand& candidate) {
          return contains_token(candidate.programs, program);
        });
    if (wrapper == k_wrapper_commands.end()) return false;
    const ParsedArguments arguments(
        argv.subspan(1), {.value_options = wrapper->options_with_value, .stops_at_operand = true});
    const std::string image = arguments.get_last_value("--container-image");
    if (!image.empty()) {
      const SourceRange range = restrict_to_line(
          arguments.get_values("--container-image").back().range, argv[0].range.begin.line);
      builder_->recipe.image = {replace_all(image, "#", "/"), source_->make_evidence(range, image)};
    }
    const bool is_lookup = program == "command" && arguments.has_any_option("-v -V");
    if (!is_lookup && arguments.operands.size() > wrapper->wrapper_operand_count) {
      run_command(ShellWords(arguments.operands).subspan(wrapper->wrapper_operand_count));
    }
    return true;
  }

  void run_python(const std::string& program, ShellWords argv) {
    // -m consumes the remaining arguments, so option parsing stops at its value.
    const auto module_option = std::ranges::find_if(argv.subspan(1), [](const ShellWord& word) {
      return !word.text.starts_with('-') ||
             (!word.text.starts_with("--") && word.text.contains('m'));
    });
    if (module_option == argv.end() || !module_option->text.starts_with('-')) {
      const ParsedArguments arguments(argv.subspan(1),
                                      {.value_options = "-c -W -X", .stops_at_operand = true});
      report_if_installing(argv);
      if (!command_->here_document.text.empty()) {
        report_if_installing(
            std::array{ShellWord{{command_->here_document.text}, drop_columns(argv[0].range)}});
      } else if (!arguments.has_any_option("-c") && !arguments.operands.empty()) {
        read_python_script(*builder_, *source_, arguments.operands[0]);
      }
      return;
    }
    std::vector<ShellWord> module_argv(module_option, argv.end());
    module_argv[0].text.erase(0, module_argv[0].text.find('m') + 1);
    if (module_argv[0].text.empty()) module_argv.erase(module_argv.begin());
    if (module_argv.empty()) return;
    if (!contains_token("pip venv virtualenv uv poetry conda", module_argv[0].text)) {
      report_if_installing(module_argv);
      return read_python_script(*builder_, *source_, module_argv[0]);
    }
    if (parse_python_version_suffix(program) && argv[0].is_certain) {
      builder_->recipe.python = parse_python_version_suffix(program);
    }
    if (!module_argv[0].text.ends_with("env")) return dispatch_command(module_argv);
    if (!join_words(module_argv).contains("--system-site-packages")) {
      builder_->is_in_new_environment = true;
    }
  }

  void run_conda(ShellWords argv) {
    const std::string environment = ParsedArguments(argv.subspan(2), {"-n --name -p --prefix"})
                                        .get_last_value("-n --name -p --prefix");
    record_environment_switch(*builder_,
                              argv[1].text == "activate" ? argv.back().text : environment);
    if (argv[1].text == "run") {
      return run_command(ParsedArguments(argv.subspan(2), {.value_options = "-n --name -p --prefix",
                                                           .stops_at_operand = true})
                             .operands);
    }
    if (argv[1].text == "activate") {
      return record_activation(*builder_, source_->make_evidence(argv));
    }
    read_conda_command(*builder_, *source_, argv.subspan(1));
  }

  RecipeBuilder* builder_;
  const SourceFile* source_;
  const ScriptCommand* command_;
  int wrapper_count_ = 0;
};

}  // namespace

void read_script(RecipeBuilder& builder, const SourceFile& source,
                 std::optional<std::vector<ExpandedWord>> arguments) {
  const bool was_conditional = builder.is_conditional;
  const auto interpret_command = [&](const ScriptCommand& original_command) {
    constexpr size_t k_max_word_count = 4096;
    if (original_command.words.size() > k_max_word_count) {
      throw ParseError(original_command.words[0].range.begin,
                       format_string("command word count {} exceeds {}",
                                     original_command.words.size(), k_max_word_count));
    }
    ScriptCommand command = original_command;
    // Docker runs a here-document that has no command as a shell script.
    if (command.words.empty()) {
      command.words = {{{"sh"}, drop_columns(command.here_document.range)}};
    }
    builder.is_conditional = was_conditional || command.is_conditional;
    CommandInterpreter interpreter(builder, source, command);
    command.is_alternative ? interpreter.run_alternative(command.words)
                           : interpreter.run_command(command.words);
  };
  evaluate_script(source.text, source.start,
                  {&builder.recipe.variables, &builder.functions, &builder.get_budget(),
                   source.name, get_parent_path(source.path), builder.get_cpu()},
                  std::move(arguments), interpret_command);
  builder.is_conditional = was_conditional;
}

}  // namespace cuvet
