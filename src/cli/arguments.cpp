#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include "cli/constraints.hpp"
#include "cli/progress_bar.hpp"
#include "support/format.hpp"
#include "support/path.hpp"

namespace cuvet {
namespace {

constexpr const char* k_main_examples = R"(Examples:
  cuvet                                  this machine, and this shell's Python environment
  cuvet check ~/venv --gpu 5090          an environment, on a GPU that you do not have
  cuvet check Dockerfile --gpu A100      before anything is installed
  cuvet suggest torch --gpu 1080ti       what to install
  cuvet explain slurm-4242.out           the cause behind a log
  cuvet run -- python train.py           say why, if it stalls or fails
  cuvet check --machine-only --live      is this node healthy?
  cuvet fleet ~/venv -p gpu              which nodes of a Slurm cluster will run it
  cuvet snapshot -o facts.json           save the facts, for someone else to check
  cuvet inspect libtorch_cuda.so         the GPU code in a file
  cuvet rule no-kernel-image             the documentation of a rule)";

constexpr const char* k_check_examples = R"(Examples:
  cuvet check ~/venv --gpu A100 --driver 535
  cuvet check ./my_program --gpu all
  cuvet check $CONDA_PREFIX --package torch --verbose
  cuvet check requirements.txt --gpu 5090 --keep python=3.10
  cuvet check dist/*.whl --gpu 7.5 --gpu A100 --driver 525 --strict
  cuvet check image.sif --gpu H100
  cuvet check --pid 4242
  cuvet check ~/venv --machine gpu034.json

Exit codes: 0 ok or degraded, 1 fails, 2 bad usage, 3 unknown)";

// The values of all options. Each command uses some of them.
struct OptionValues {
  CheckOptions check;  // also has the positional arguments and the machine of the other commands
  FleetOptions fleet;
  OutputOptions output;
  Strings keep_arguments;
  std::string python;
  Strings catalogue_files;
  double timeout_seconds = 0;
  int pid = 0;
  bool checks_host = false;
  bool lists_kernels = false;
  std::string installer;
  std::string output_file;
  std::string rule_id;
};

// Takes one value per occurrence, so that the next argument is parsed as a target.
CLI::Option* add_repeatable_option(CLI::App& command, const std::string& name, Strings& values,
                                   const std::string& type, const std::string& help) {
  return command.add_option(name, values, help)
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name(type);
}

void add_format_option(CLI::App& command, std::string& format, const Strings& choices) {
  command.add_option("--format", format, format_list(choices, 6, "or"))
      ->check(CLI::IsMember(choices).description(""))
      ->type_name("FORMAT");
}

CLI::Option* add_machine_options(CLI::App& command, OptionValues& values) {
  CLI::Option* gpu = add_repeatable_option(
      command, "--gpu", values.check.machine.gpus, "GPU",
      "A name such as 3090 or A100, a compute capability, or all; repeatable");
  command
      .add_option("--driver", values.check.machine.driver,
                  "The driver's version, such as 535 or 535.104.05")
      ->type_name("VERSION");
  command
      .add_option("--machine", values.check.machine.snapshots,
                  "The machine of this snapshot, or of each in this directory")
      ->allow_extra_args(false)
      ->type_name("SNAPSHOT");
  return gpu;
}

void add_constraint_options(CLI::App& command, OptionValues& values) {
  command
      .add_option("--keep", values.keep_arguments,
                  "python, driver or a package, each with an optional =VERSION: no fix changes it")
      ->allow_extra_args(false)
      ->type_name("WHAT");
  command
      .add_option("--python", values.python,
                  "The Python version, if the target does not specify one")
      ->type_name("VERSION");
  command
      .add_option("--catalogue", values.catalogue_files,
                  "A TOML file with releases and images of your own")
      ->allow_extra_args(false)
      ->type_name("FILE");
}

void add_suggest_command(CLI::App& app, OptionValues& values) {
  CLI::App& suggest =
      *app.add_subcommand("suggest", "What to install for this GPU, driver and Python");
  suggest.add_option("package", values.check.targets, "Such as torch, torch=2.4 or 'tensorflow<2'")
      ->required()
      ->type_name("");
  add_machine_options(suggest, values);
  add_constraint_options(suggest, values);
  suggest.add_option("--installer", values.installer, "pip, uv, conda or image")
      ->check(CLI::IsMember({"pip", "uv", "conda", "image"}).description(""))
      ->type_name("NAME");
  add_format_option(suggest, values.output.format, {"text", "json"});
  suggest.footer(
      "Examples:\n  cuvet suggest torch torchvision --gpu 1080ti --driver 535 --python 3.11\n  "
      "cuvet suggest jax --gpu V100 --gpu H100 --installer uv");
}

void add_probe_options(CLI::App& command, OptionValues& values) {
  command.add_flag("--machine-only", values.check.is_machine_only,
                   "The machine alone, with no software");
  command.add_flag("--live", values.check.runs_live_tests,
                   "Also run a kernel, and the target's modules and cuBLAS, on each visible GPU");
  constexpr double k_max_timeout_seconds = 86400;
  command.add_option("--timeout", values.timeout_seconds, "How long to wait for the driver")
      ->check(CLI::Range(0.001, k_max_timeout_seconds).description(""))
      ->type_name("SECONDS");
}

void add_evaluation_options(CLI::App& command, OptionValues& values) {
  add_repeatable_option(command, "--package", values.check.packages, "NAME",
                        "Check only this package or program; repeatable");
  add_repeatable_option(command, "--ignore", values.check.ignored_rules, "RULE",
                        "Suppress the findings of this rule; repeatable");
  command.add_flag("--cleanenv", values.check.cleans_environment,
                   "For a SIF: without this shell's variables");
  command.add_flag("--no-home", values.check.hides_home,
                   "For a SIF: without the packages in ~/.local");
  command.add_flag("--strict", values.output.strict, "Exit with 1 on a warning too");
  command.add_flag("-v,--verbose", values.output.verbose,
                   "Show which copy of each library and compiler is used, and why");
  add_format_option(command, values.output.format, {"text", "json", "markdown", "html"});
}

void add_fleet_command(CLI::App& app, OptionValues& values) {
  CLI::App& fleet = *app.add_subcommand("fleet", "The check on every GPU node of a Slurm cluster");
  fleet.add_option("target", values.check.targets, "As for check. Options for srun follow --")
      ->expected(0, 1)
      ->type_name("");
  add_repeatable_option(fleet, "-p,--partition", values.fleet.partitions, "NAME",
                        "Only the nodes of this partition");
  fleet.add_option("-w,--nodelist", values.fleet.node_list, "Only these nodes, as in gpu[001-016]")
      ->type_name("NODES");
  fleet.add_flag("--all-gpus", values.fleet.all_gpus,
                 "Request all of a node's GPUs instead of one");
  fleet
      .add_option("-o,--output", values.fleet.output_directory,
                  "A new directory for the snapshots; by default cuvet-fleet-DATE")
      ->type_name("DIRECTORY");
  fleet
      .add_option("--resume", values.fleet.resume_directory,
                  "Check only the nodes that have no snapshot in this directory")
      ->excludes("--output")
      ->type_name("DIRECTORY");
  fleet
      .add_option("--deadline", values.fleet.deadline,
                  "How long to wait, as in 90s or 30m; by default 10m")
      ->transform(
          CLI::AsNumberWithUnit(std::map<std::string, double>{{"s", 1}, {"m", 60}, {"h", 3600}})
              .description(""))
      ->check(CLI::Range(1.0, 1e7).description(""))
      ->type_name("SECONDS");
  fleet
      .add_option("--jobs", values.fleet.max_jobs,
                  "Maximum number of concurrent jobs; by default 32")
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("COUNT");
  fleet.add_flag("--dry-run", values.fleet.dry_run, "Print the jobs, and start none");
  add_constraint_options(fleet, values);
  add_evaluation_options(fleet, values);
  fleet.footer(
      "Examples:\n  cuvet fleet ~/venv -p gpu\n  cuvet fleet image.sif -w 'gpu[001-016]' -- "
      "--account=lab --qos=short");
}

// Removes and returns the arguments after `--` of the fleet command.
Strings extract_slurm_options(Strings& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  if (arguments.front() != "fleet" || separator == arguments.end()) return {};
  Strings options(separator + 1, arguments.end());
  arguments.erase(separator, arguments.end());
  return options;
}

void add_check_command(CLI::App& app, OptionValues& values) {
  CLI::App& check = *app.add_subcommand("check", "Will it run? (the default command)");
  CLI::Option* target =
      check
          .add_option("target", values.check.targets,
                      "An environment, interpreter, program, library, directory, package, image, "
                      "recipe or snapshot; by default this shell's environment")
          ->type_name("");
  CLI::Option* gpu = add_machine_options(check, values);
  add_probe_options(check, values);
  add_constraint_options(check, values);
  check.get_option("--live")->excludes(gpu, "--driver", "--machine");
  check.get_option("--machine-only")->excludes(gpu);
  check
      .add_option("--pid", values.pid,
                  "A running program and its children, with the libraries that they have loaded")
      ->check(CLI::PositiveNumber.description(""))
      ->excludes(target, "--machine-only")
      ->type_name("PID");
  add_evaluation_options(check, values);
  check
      .add_option(
          "--config", values.check.config_file,
          "GPUs, driver and waivers; by default cuvet.toml, or [tool.cuvet] in pyproject.toml")
      ->type_name("FILE");
  check.footer(k_check_examples);
}

void add_snapshot_command(CLI::App& app, OptionValues& values) {
  CLI::App& snapshot =
      *app.add_subcommand("snapshot", "Save the facts of this machine and its software");
  snapshot.add_option("target", values.check.targets, "As for check")
      ->expected(0, 1)
      ->type_name("");
  snapshot
      .add_option("-o,--output", values.output_file, "Write to this file, not to standard output")
      ->type_name("FILE");
  add_probe_options(snapshot, values);
  add_format_option(snapshot, values.output.format, {"json", "markdown"});
  snapshot.footer(
      "Examples:\n  cuvet snapshot -o today.json\n  cuvet snapshot --format markdown    a report "
      "to paste, without your name or the host's");
}

void add_explain_command(CLI::App& app, OptionValues& values) {
  CLI::App& explain = *app.add_subcommand("explain", "The cause behind a log or a pasted report");
  explain
      .add_option("file", values.check.targets,
                  "Plain or gzip; by default, or with -, standard input")
      ->type_name("");
  add_machine_options(explain, values);
  add_constraint_options(explain, values);
  explain.add_flag("--here", values.checks_host,
                   "Add what this machine and this shell's environment show");
  explain.add_flag("--strict", values.output.strict, "Exit with 1 on a warning too");
  explain.add_flag("-v,--verbose", values.output.verbose, "Explain the harmless lines too");
  add_format_option(explain, values.output.format, {"text", "json"});
  explain.footer(
      "Examples:\n  cuvet explain slurm-4242.out\n  cuvet explain --gpu 3090      then paste the "
      "error\n  python train.py 2>&1 | cuvet explain --here");
}

void add_diff_command(CLI::App& app, OptionValues& values) {
  CLI::App& diff = *app.add_subcommand(
      "diff", "What differs between two snapshots or targets, relevant changes first");
  diff.add_option("pair", values.check.targets, "The earlier, then the later")
      ->required()
      ->expected(2)
      ->type_name("");
  add_machine_options(diff, values);
  diff.add_flag("-v,--verbose", values.output.verbose, "Show every difference");
  add_format_option(diff, values.output.format, {"text", "json"});
  diff.footer("Examples:\n  cuvet diff yesterday.json today.json\n  cuvet diff old.whl new.whl");
}

void add_run_command(CLI::App& app, OptionValues& values) {
  app.add_subcommand("run", "Run a program, and say why if it stalls or fails")
      ->footer(
          "Example:\n  cuvet run -- python train.py --epochs 3\n\nThe exit status is the "
          "command's.")
      ->add_option("command", values.check.targets, "After --, with its arguments")
      ->required()
      ->type_name("");
}

void add_inspect_command(CLI::App& app, OptionValues& values) {
  CLI::App* inspect = app.add_subcommand(
      "inspect", "The GPU code in a file, and the GPUs and drivers that it supports");
  inspect
      ->add_option(
          "file", values.check.targets,
          "A program, library, object file, fatbin, cubin, PTX file, directory, package or image")
      ->required()
      ->type_name("");
  inspect->add_flag("--kernels", values.lists_kernels,
                    "List the kernels, with their size for each target");
  add_repeatable_option(*inspect, "--gpu", values.check.machine.gpus, "GPU",
                        "With --kernels, list first those that have no code for this GPU")
      ->needs("--kernels");
  add_format_option(*inspect, values.output.format, {"text", "json"});
  inspect->footer(
      "Examples:\n  cuvet inspect libtorch_cuda.so --format json\n  cuvet inspect new.whl "
      "--kernels --gpu T4");
}

void add_rule_command(CLI::App& app, OptionValues& values) {
  CLI::App* rule = app.add_subcommand("rule", "List the rules, or show the documentation of one");
  rule->add_option("id", values.rule_id, "As a finding names it")->type_name("");
  add_format_option(*rule, values.output.format, {"text", "json", "markdown"});
  rule->footer("Example:\n  cuvet rule library-predates-gpu");
}

// Inserts `check` if the first argument is not a command. Throws UsageError if it looks like a
// mistyped one.
void insert_default_command(const CliContext& cli, const Strings& commands, Strings& arguments) {
  const std::string first_argument = arguments.empty() ? "" : arguments.front();
  if (contains(commands, first_argument) || first_argument == "-h" || first_argument == "--help" ||
      first_argument == "--version") {
    return;
  }
  const std::string path = join_path(cli.host.variables.working_directory, first_argument);
  const bool exists = cli.host.tree->has_type(FileType::directory, path) ||
                      cli.host.tree->has_type(FileType::regular, path);
  const Strings similar_names = find_similar_names(first_argument, commands, 1);
  if (!exists && !first_argument.starts_with('-') && !similar_names.empty()) {
    throw UsageError(format_string("unknown command '{}'; did you mean {}?", first_argument,
                                   similar_names.front()));
  }
  arguments.insert(arguments.begin(), "check");
}

std::string format_parse_error(const CLI::ParseError& error, const CLI::App& command,
                               const Strings& arguments) {
  Strings flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('='));
    if (!flag.starts_with("--") || flag == "--" || contains(flags, flag)) continue;
    const Strings similar_names = find_similar_names(flag, flags, 1);
    if (!similar_names.empty()) {
      return format_string("unknown option '{}'; did you mean {}?", flag, similar_names.front());
    }
  }
  return format_string("{}; see `cuvet {} --help`", error.what(), command.get_name());
}

SuggestOptions make_suggest_options(const OptionValues& values) {
  const CheckOptions& check = values.check;
  SuggestOptions options{
      .machine = check.machine, .python = check.python, .constraints = check.constraints};
  std::ranges::transform(check.targets, std::back_inserter(options.packages), parse_package);
  if (values.installer == "conda") options.installer = Installer::conda;
  if (values.installer == "uv") options.installer = Installer::uv_pip;
  if (values.installer == "image") options.installer.reset();
  return options;
}

CommandOutput run_parsed_command(const CliContext& cli, const std::string& command,
                                 OptionValues values) {
  ProgressBar progress_bar;
  HostAccess host = cli.host;
  if (cli.can_show_progress()) {
    host.on_unpack_progress = std::bind_front(&ProgressBar::show_progress, &progress_bar);
  }
  if (const std::string path = host.variables.get_value("CUVET_CATALOGUE"); !path.empty()) {
    values.catalogue_files.push_back(path);
  }
  const Checker checker =
      get_value_or_throw(Checker::create(std::move(host), values.catalogue_files));

  CheckOptions& check = values.check;
  const OutputOptions& output = values.output;
  check.constraints = parse_keep_arguments(values.keep_arguments, checker.get_catalogue(),
                                           values.python, check.machine.driver);
  check.python = parse_python(values.python);
  if (values.timeout_seconds > 0) check.host.timeout = Seconds(values.timeout_seconds);

  if (command == "suggest") return run_suggest(cli, checker, make_suggest_options(values), output);
  if (command == "explain") {
    return run_explain(
        cli, checker, check.targets,
        {.machine = check.machine, .python = check.python, .constraints = check.constraints},
        values.checks_host, output);
  }
  if (command == "snapshot") {
    return run_snapshot(cli, checker, check, output.format, values.output_file);
  }
  if (command == "fleet") return run_fleet(cli, checker, check, values.fleet, output);
  if (command == "diff") {
    return run_diff(cli, checker, {check.targets.at(0), check.targets.at(1), check.machine},
                    output);
  }
  if (command == "inspect") {
    return run_inspect(cli, checker, {check.targets, values.lists_kernels, check.machine.gpus},
                       output);
  }
  if (command == "rule") return run_rule(cli, values.rule_id, output.format);
  return run_check(cli, checker, check, output, values.pid);
}

}  // namespace

CommandOutput run_command_line(const CliContext& cli, Strings arguments) {
  // Start the command of `run` without building the parser, which would delay it and parse its
  // arguments.
  if (arguments.size() > 1 && arguments[0] == "run" &&
      (arguments[1] == "--" ? arguments.size() > 2 : !arguments[1].starts_with('-'))) {
    run_command(cli, {arguments.begin() + (arguments[1] == "--" ? 2 : 1), arguments.end()});
  }
  CLI::App app("Says whether CUDA software will run on a GPU, why not, and the smallest fix.",
               "cuvet");
  app.set_version_flag("--version", "cuvet " CUVET_VERSION);
  app.footer(k_main_examples);
  app.require_subcommand(0, 1);

  OptionValues values;
  add_check_command(app, values);
  add_explain_command(app, values);
  add_run_command(app, values);
  add_suggest_command(app, values);
  add_snapshot_command(app, values);
  add_diff_command(app, values);
  add_fleet_command(app, values);
  add_inspect_command(app, values);
  add_rule_command(app, values);

  Strings commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  insert_default_command(cli, commands, arguments);
  values.fleet.slurm_options = extract_slurm_options(arguments);
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return {text.str()};
  } catch (const CLI::ParseError& error) {
    const auto parsed_commands = app.get_subcommands();
    throw UsageError(format_parse_error(
        error, parsed_commands.empty() ? *app.get_subcommand("check") : *parsed_commands.front(),
        arguments));
  }
  const std::string command = app.get_subcommands().front()->get_name();
  return run_parsed_command(cli, command, std::move(values));
}

}  // namespace cuvet
