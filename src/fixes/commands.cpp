#include "fixes/commands.hpp"

#include "support/format.hpp"

namespace cuvet {
namespace {

// Whether `path` is in the home directory, and has no other character that a shell would interpret.
bool is_plain_home_path(const std::string& path) {
  if (!path.starts_with(k_home_prefix)) return false;
  const std::string relative_path = path.substr(k_home_prefix.size());
  return shell_quote(relative_path) == relative_path;
}

std::string quote_path(const std::string& path) {
  return is_plain_home_path(path) ? '"' + path + '"' : shell_quote(path);
}

// The value of the variable with the directories of `action` first.
std::string format_prepended_value(const PrependPath& action) {
  const std::string directories = join(action.directories, ":");
  // An empty entry would mean the working directory, so the separator is conditional.
  const std::string current_value =
      action.name == "PATH" ? ":$PATH" : format_string("${{{0}:+:${0}}}", action.name);
  const std::string quoted = shell_quote(directories);
  return quoted == directories || is_plain_home_path(directories)
             ? '"' + directories + current_value + '"'
             : quoted + '"' + current_value + '"';
}

// "pip install", "PYTHON -m pip install" or "uv pip install --python PYTHON".
Strings make_pip_arguments(Installer installer, const std::string& interpreter,
                           const std::string& subcommand) {
  if (installer == Installer::pip) {
    return interpreter.empty() ? Strings{"pip", subcommand}
                               : Strings{interpreter, "-m", "pip", subcommand};
  }
  return interpreter.empty() ? Strings{"uv", "pip", subcommand}
                             : Strings{"uv", "pip", subcommand, "--python", interpreter};
}

Strings make_index_arguments(const IndexOption& index, Installer installer) {
  using Mode = IndexOption::Mode;
  if (index.mode == Mode::exclusive) {
    return installer == Installer::uv ? Strings{"--index", index.name + "=" + index.url}
                                      : Strings{"--index-url", index.url};
  }
  Strings arguments{index.mode == Mode::find_links ? "--find-links" : "--extra-index-url",
                    index.url};
  // By default uv takes a package only from the first index that has any version of it.
  if (installer != Installer::pip) {
    arguments.append_range(Strings{"--index-strategy", "unsafe-best-match"});
  }
  return arguments;
}

Strings format_poetry_commands(const InstallPackages& action) {
  Strings commands;
  Strings arguments{"poetry", "add"};
  if (action.index) {
    const bool is_exclusive = action.index->mode == IndexOption::Mode::exclusive;
    commands.push_back(shell_join({"poetry", "source", "add",
                                   is_exclusive ? "--priority=explicit" : "--priority=supplemental",
                                   action.index->name, action.index->url}));
    if (is_exclusive) arguments.append_range(Strings{"--source", action.index->name});
  }
  arguments.append_range(action.requirements);
  commands.push_back(shell_join(arguments));
  return commands;
}

std::string format_install_command(const InstallPackages& action) {
  Strings arguments;
  if (action.installer == Installer::conda) {
    arguments = {"conda", "install"};
    if (!action.environment.empty()) arguments.append_range(Strings{"-p", action.environment});
    for (const std::string& channel : action.conda_channels) {
      arguments.append_range(Strings{"-c", channel});
    }
  } else if (action.installer == Installer::uv) {
    arguments = {"uv", "add"};
  } else {
    arguments = make_pip_arguments(action.installer, action.environment, "install");
  }
  arguments.append_range(action.options);
  arguments.append_range(action.requirements);
  if (action.index) arguments.append_range(make_index_arguments(*action.index, action.installer));
  std::string assignments;
  for (const auto& [name, value] : action.variables) {
    assignments += name + "=" + shell_quote(value) + " ";
  }
  return assignments + shell_join(arguments);
}

// A visitor that appends the lines for each action to `lines`.
struct ActionFormatter {
  CommandSyntax syntax;
  Strings lines;

  void add_command(const std::string& command) {
    lines.push_back(syntax == CommandSyntax::dockerfile ? "RUN " + command : command);
  }
  void add_assignment(const std::string& name, const std::string& value) {
    lines.push_back((syntax == CommandSyntax::dockerfile ? "ENV " : "export ") + name + "=" +
                    value);
  }

  void operator()(const SetVariable& action) {
    add_assignment(action.name, quote_path(action.value));
    if (!action.comment.empty()) lines.back() += "  # " + action.comment;
  }
  void operator()(const UnsetVariable& action) { lines.push_back("unset " + action.name); }
  void operator()(const PrependPath& action) {
    add_assignment(action.name, format_prepended_value(action));
  }
  void operator()(const InstallPackages& action) {
    if (action.installer != Installer::poetry) return add_command(format_install_command(action));
    for (const std::string& command : format_poetry_commands(action)) add_command(command);
  }
  void operator()(const RemovePackages& action) {
    Strings arguments = make_pip_arguments(action.installer, action.environment, "uninstall");
    if (action.installer == Installer::pip && !action.environment.empty()) {
      arguments.emplace_back("-y");
    }
    arguments.append_range(action.packages);
    add_command(shell_join(arguments));
  }
  void operator()(const CreateCondaEnvironment& action) {
    add_command(format_string(
        "conda create {}{} -c conda-forge {}{}", action.skips_confirmation ? "-y " : "",
        action.name.empty() ? "-p " + quote_path(action.prefix) : "-n " + action.name,
        shell_join(action.requirements),
        action.activates ? " && conda activate " + action.name : ""));
  }
  void operator()(const InstallSystemPackage& action) {
    add_command("sudo apt-get install " + shell_quote(action.package));
  }
  void operator()(const SetBaseImage& action) {
    lines.push_back((syntax == CommandSyntax::dockerfile             ? "FROM "
                     : syntax == CommandSyntax::apptainer_definition ? "From: "
                                                                     : "docker://") +
                    action.image);
  }
  void operator()(const SetDriver& action) {
    add_command(format_string("sudo ubuntu-drivers install nvidia:{}{} && sudo reboot",
                              action.branch, action.uses_open_modules ? "-open" : ""));
  }
  void operator()(const ExcludeNodes& action) {
    add_command(format_string("sbatch --exclude={} JOB_SCRIPT",
                              action.hostlist.empty() ? "HOST" : shell_quote(action.hostlist)));
  }
  void operator()(const RunCommand& action) { add_command(action.command); }
};

}  // namespace

Strings format_commands(const ActionList& actions, CommandSyntax syntax) {
  ActionFormatter formatter{.syntax = syntax};
  for (const Action& action : actions) std::visit(formatter, action);
  return std::move(formatter.lines);
}

Strings format_commands(const Fix& fix) {
  return format_commands(fix.actions, fix.syntax);
}

}  // namespace cuvet
