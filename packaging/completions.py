"""Generates bash, zsh and fish completions. Without a subcommand, they use the default one."""

import re
from shlex import quote

from help_model import Argument, Command, Program


def format_bash_values(argument: Argument | None) -> str:
    if argument and argument.takes_command:
        return "_cuvet_command"
    if argument and argument.takes_path:
        return "_filedir"
    return f"_cuvet_words {' '.join(argument.choices)}" if argument and argument.choices else ":"


def format_bash_case(command: Command) -> str:
    lines = [f"  {command.name})", "    case $prev in"]
    for option in command.options:
        if option.value:
            lines.append(f"    {'|'.join(option.flags)}) {format_bash_values(option)}; return ;;")
    flags = " ".join(flag for option in command.options for flag in option.flags)
    lines += [
        "    esac",
        '    if [[ $cur == -* && " ${words[*]:1:cword-1} " != *" -- "* ]]; then',
        f"      _cuvet_words {flags}",
        "    else",
        f"      {format_bash_values(command.positional)}",
        "    fi ;;",
    ]
    return "\n".join(lines)


def render_bash(program: Program) -> str:
    names = program.root_command.subcommands
    root_flags = [
        f for o in program.root_command.options if o not in program.default.options for f in o.flags
    ]
    cases = "\n".join(map(format_bash_case, program.commands))
    return f"""# Generated from `cuvet --help`.
_cuvet_words() {{
  mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -W "$*" -- "$cur")
}}

_cuvet_command() {{
  if [[ ${{words[2]}} == -- ]]; then _command_offset 3; else _command_offset 2; fi
}}

_cuvet() {{
  local cur prev words cword split command={program.default.name}
  _init_completion -s || return
  if ((cword == 1)); then
    [[ $split == true ]] || _cuvet_words {" ".join(names)}
    [[ $cur != -* ]] || _cuvet_words {" ".join(root_flags)}
    [[ $cur != -* ]] && ((${{#COMPREPLY[@]}})) && return
  else
    case ${{words[1]}} in {"|".join(names)}) command=${{words[1]}} ;; esac
  fi
  case $command in
{cases}
  esac
}}
complete -F _cuvet cuvet
"""


def format_zsh_action(argument: Argument) -> str:
    if argument.takes_path:
        return "_files"
    return f"({' '.join(argument.choices)})"


def make_zsh_specs(command: Command) -> list[str]:
    specs = []
    for option in command.options:
        excluded = [flag for flag in option.excludes if flag.startswith("-")]
        excluded += [] if option.repeats else option.flags
        prefix = (f"({' '.join(excluded)})" if excluded else "") + ("*" if option.repeats else "")
        text = re.sub(r"([\[\]\\])", r"\\\1", option.text)
        value = f":{option.value}:{format_zsh_action(option)}" if option.value else ""
        for flag in option.flags:
            separator = "=" if option.value and flag.startswith("--") else ""
            specs.append(f"{prefix}{flag}{separator}[{text}]{value}")
    if argument := command.positional:
        specs.append(
            f"{'*' if argument.repeats else ''}:{argument.value}:{format_zsh_action(argument)}"
        )
    return specs


def format_zsh_case(command: Command) -> str:
    if command.positional and command.positional.takes_command:
        body = """shift words; (( CURRENT-- ))
    [[ $words[1] == -- ]] && (( CURRENT > 1 )) && { shift words; (( CURRENT-- )) }
    _normal"""
    else:
        body = " \\\n      ".join(["_arguments -S $first", *map(quote, make_zsh_specs(command))])
    return f"  {command.name})\n    {body} ;;"


def render_zsh(program: Program) -> str:
    descriptions = "\n  ".join(quote(f"{c.name}:{c.summary}") for c in program.commands)
    root_options = [o for o in program.root_command.options if o not in program.default.options]
    root_specs = " ".join(map(quote, make_zsh_specs(Command("", "", "", root_options))))
    cases = "\n".join(map(format_zsh_case, program.commands))
    return f"""#compdef cuvet
# Generated from `cuvet --help`.
local command={program.default.name}
local -a first subcommands=(
  {descriptions}
)
if (( CURRENT == 2 )); then
  [[ $PREFIX != -* ]] && _describe command subcommands && return
  first=({root_specs})
elif [[ $words[2] == ({"|".join(program.root_command.subcommands)}) ]]; then
  command=$words[2]
  shift words; (( CURRENT-- ))
fi
case $command in
{cases}
esac
"""


def quote_for_fish(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def format_fish_values(argument: Argument) -> str:
    if argument.takes_command:
        return "-a '(__cuvet_command)'"
    if argument.takes_path:
        return "-F"
    return "-f" + (f" -a '{' '.join(argument.choices)}'" if argument.choices else "")


def format_fish_option(condition: str, option: Argument) -> str:
    flags = " ".join(f"-l {f[2:]}" if f.startswith("--") else f"-s {f[1:]}" for f in option.flags)
    value = f" -r {format_fish_values(option)}" if option.value else ""
    return f"complete -c cuvet -n '{condition}' {flags}{value} -d {quote_for_fish(option.text)}"


def render_fish(program: Program) -> str:
    is_first_argument = "__fish_is_first_arg"
    lines = [
        format_fish_option(is_first_argument, option) for option in program.root_command.options
    ]
    for command in program.commands:
        uses_command = f"__cuvet_using {command.name}"
        lines.append(
            f"complete -c cuvet -n {is_first_argument} -a {command.name} -d {quote_for_fish(command.summary)}"
        )
        lines += [format_fish_option(uses_command, option) for option in command.options]
        if argument := command.positional:
            # fish completes files by default; -F here would also enable them after every option.
            values = "" if argument.takes_path else format_fish_values(argument)
            lines += [f"complete -c cuvet -n '{uses_command}' {values}"] if values else []
    rules = "\n".join(lines)
    return f"""# Generated from `cuvet --help`.
function __cuvet_using
    set -l command (commandline -opc)[2]
    contains -- "$command" {" ".join(program.root_command.subcommands)}; or set command {program.default.name}
    test $command = $argv[1]
end

function __cuvet_command
    set -l words (commandline -opc)[3..-1]
    test "$words[1]" = --; and set -e words[1]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

{rules}
"""
