"""Parses cuvet's commands and options from its --help output."""

import json
import re
import subprocess
from dataclasses import dataclass, field

# The column where CLI11 starts a description. After a longer name, it starts on the next line.
DESCRIPTION_COLUMN = 30
PATH_TYPES = {"DIRECTORY", "FILE", "PATH", "SNAPSHOT", "TARGET"}
PATH_POSITIONALS = {"file", "pair", "target"}


@dataclass
class Argument:
    """An option, or a positional argument, which has no flags."""

    flags: list[str]
    value: str  # the value's placeholder name; empty if the option takes no value
    text: str
    repeats: bool
    excludes: list[str]
    needs: list[str]
    choices: list[str]

    @property
    def takes_path(self) -> bool:
        return self.value in PATH_TYPES | PATH_POSITIONALS

    @property
    def takes_command(self) -> bool:
        return self.value == "command"


@dataclass
class Command:
    name: str
    summary: str
    usage: str
    options: list[Argument] = field(default_factory=list)
    positional: Argument | None = None
    subcommands: list[str] = field(default_factory=list)
    footer: list[str] = field(default_factory=list)  # paragraphs


@dataclass
class Program:
    version: str
    root_command: Command
    commands: list[Command]
    default: Command


def parse_entries(lines: list[str]) -> list[tuple[str, str]]:
    """Returns the (name, description) pairs of a two-column help section."""
    entries: list[tuple[str, str]] = []
    for line, next_line in zip(lines, [*lines[1:], "end"], strict=True):
        if not line[:DESCRIPTION_COLUMN].strip():
            name, text = entries.pop()
            entries.append((name, f"{text} {line.strip()}".strip()))
        elif (
            not next_line[:DESCRIPTION_COLUMN].strip()
            and line[DESCRIPTION_COLUMN - 2 : DESCRIPTION_COLUMN] != "  "
        ):
            entries.append((line.strip(), ""))
        else:
            entries.append((line[:DESCRIPTION_COLUMN].strip(), line[DESCRIPTION_COLUMN:].strip()))
    return entries


def parse_argument(name: str, text: str, rules: list[str]) -> Argument:
    head, *tail = re.split(r" (Excludes|Needs): ", re.sub(r",\s+", ",", name))
    related = {keyword: names.split() for keyword, names in zip(tail[::2], tail[1::2], strict=True)}
    first, *tokens = head.split()
    flags = first.split(",") if first.startswith("-") else []
    value = first
    if flags:
        value = next((w for w in tokens if w[0].isalpha() and w != "REQUIRED"), "")
    choices = []
    if value in ("RULE", "id"):
        choices = rules
    elif value and re.fullmatch(r"([a-z]+, )*[a-z]+ or [a-z]+", text):
        choices = re.split(", | or ", text)
    excludes, needs = related.get("Excludes", []), related.get("Needs", [])
    return Argument(flags, value, text, "..." in tokens or "x" in tokens, excludes, needs, choices)


def parse_command(name: str, text: str, rules: list[str]) -> Command:
    parts = re.match(r"(.*?)\s*^(?:Usage: )?(cuvet [^\n]*\[OPTIONS\][^\n]*)(.*)", text, re.S | re.M)
    if not parts:
        raise SystemExit(f"no usage line in the --help output of {name}")
    command = Command(name, " ".join(parts[1].split()), parts[2].strip())
    for paragraph in re.split(r"\n\n+", parts[3].strip("\n")):
        heading, *lines = paragraph.splitlines()
        if heading.lower() == "subcommands:":
            command.subcommands = [subcommand for subcommand, _ in parse_entries(lines)]
        elif heading.lower() == "positionals:":
            command.positional = parse_argument(*parse_entries(lines)[0], rules)
        elif lines and lines[0].lstrip().startswith("-"):
            command.options += [parse_argument(*entry, rules) for entry in parse_entries(lines)]
        else:
            command.footer.append(paragraph)
    if not command.options:
        raise SystemExit(f"no options in the --help output of {name}")
    return command


def read_program(cuvet: list[str]) -> Program:
    """`cuvet` is the command prefix: the emulator, if any, and the executable."""

    def run_cuvet(*arguments: str) -> str:
        return subprocess.check_output([*cuvet, *arguments], text=True)

    rules = [rule["id"] for rule in json.loads(run_cuvet("rule", "--format", "json"))["rules"]]
    root_command = parse_command("cuvet", run_cuvet("--help"), rules)
    commands = [
        parse_command(name, run_cuvet(name, "--help"), rules) for name in root_command.subcommands
    ]
    [default] = [command for command in commands if "default command" in command.summary]
    return Program(run_cuvet("--version").split()[-1], root_command, commands, default)
