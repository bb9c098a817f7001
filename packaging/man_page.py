"""Generates cuvet(1) in roff with the man macros."""

import os
import time

from help_model import Argument, Command, Program


def escape_roff(text: str) -> str:
    # roff renders these as typographic characters unless escaped, which breaks pasted commands.
    text = text.translate(str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "~": r"\(ti"}))
    return r"\&" + text if text.startswith(".") else text


def format_argument(argument: Argument) -> list[str]:
    names = ", ".join(rf"\fB{escape_roff(flag)}\fR" for flag in argument.flags)
    value = rf"\fI{escape_roff(argument.value)}\fR" if argument.value else ""
    sentences = [argument.text]
    if argument.needs:
        sentences.append("Needs " + ", ".join(argument.needs))
    if argument.excludes:
        sentences.append("Not with " + ", ".join(argument.excludes))
    return [
        ".TP",
        f"{names} {value}".strip(),
        *(escape_roff(f"{sentence}.") for sentence in sentences),
    ]


def format_footer(command: Command) -> list[str]:
    lines = []
    for paragraph in command.footer:
        heading, *rest = map(escape_roff, paragraph.splitlines())
        lines += [".PP", heading, *([".EX", *rest, ".EE"] if rest else [])]
    return lines


def render_man_page(program: Program) -> str:
    root_command = program.root_command
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    lines = [
        f'.TH CUVET 1 {time.strftime("%Y-%m-%d", date)} "cuvet {program.version}" "User Commands"',
        ".nh",
        ".ad l",
        ".SH NAME",
        r"cuvet \- "
        + escape_roff(root_command.summary[0].lower() + root_command.summary[1:].rstrip(".")),
        ".SH SYNOPSIS",
        "\n.br\n".join(escape_roff(command.usage) for command in program.commands),
        ".SH DESCRIPTION",
        escape_roff(root_command.summary),
        *format_footer(root_command),
        ".SH OPTIONS",
        *(line for option in root_command.options for line in format_argument(option)),
        ".SH COMMANDS",
    ]
    for command in program.commands:
        lines += [f".SS {escape_roff(command.usage)}", escape_roff(command.summary)]
        for argument in [command.positional, *command.options]:
            if argument and argument not in root_command.options:
                lines += format_argument(argument)
        lines += format_footer(command)
    return "\n".join(lines) + "\n"
