"""Installs the .deb into a temporary root, and tests it with real man, bash, zsh and fish."""

import os
import re

import pexpect
import pytest

from packages import (
    NATIVE_ARCH,
    assert_check_verdicts,
    get_emulator_prefix,
    get_package_path,
    run_command,
)

# Each setup defines a cuvet function that only prints its arguments.
SHELLS = {
    "bash": (
        "bash --norc",
        'source /usr/share/bash-completion/bash_completion; cuvet() { echo "<$*>"; }',
    ),
    "zsh": (
        "zsh -f",
        'fpath+=($XDG_DATA_DIRS/zsh/vendor-completions); autoload compinit; compinit -uD; cuvet() { echo "<$*>"; }',
    ),
    "fish": ("fish --private", 'function cuvet; echo "<$argv>"; end'),
}


def install_deb(arch, root):
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={root}/log", "--force-not-root,bad-path,architecture"]
    # Container images configure dpkg to exclude man pages.
    run_command(*dpkg, "--path-include=*", "--install", get_package_path("deb", arch))
    return root / "usr"


@pytest.fixture(scope="module")
def usr_directory(tmp_path_factory):
    return install_deb(NATIVE_ARCH, tmp_path_factory.mktemp("root"))


@pytest.fixture(scope="module")
def options_by_command(usr_directory):
    """Each command's long options, parsed independently of packaging/help_model.py."""
    listing = (
        run_command(usr_directory / "bin/cuvet", "--help")
        .split("Subcommands:\n")[1]
        .split("\n\n")[0]
    )
    options = {
        command: re.findall(
            r"^  (?:-\w,)?(--\S+)",
            run_command(usr_directory / "bin/cuvet", command, "--help"),
            re.M,
        )
        for command in re.findall(r"^  (\S+)", listing, re.M)
    }
    assert "--gpu" in options["check"]
    return options


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, usr_directory, tmp_path_factory):
    """Returns a function that sends a line and Tab to the shell and returns the completed line."""
    home = tmp_path_factory.mktemp("home")
    (home / "facts.json").touch()
    # Without this directory, fish parses every man page on the host.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    command, setup = SHELLS[request.param]
    variables = {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "XDG_DATA_DIRS": str(usr_directory / "share"),
    }
    shell = pexpect.spawn(
        command, env=variables | {"TERM": "vt100"}, cwd=home, encoding="utf-8", dimensions=(50, 300)
    )
    shell.sendline(setup)

    def complete_line(line):
        shell.sendline(f"cuvet {line}\t")
        shell.expect(r"<([^$<>\x1b]*)>\r")
        return shell.match[1].rstrip("=")

    yield complete_line
    shell.close(force=True)


def test_installed_deb_reports_expected_verdicts(arch, inputs, tmp_path):
    assert_check_verdicts(
        [*get_emulator_prefix(arch), install_deb(arch, tmp_path) / "bin/cuvet"], inputs, env={}
    )


def test_deb_passes_lintian(arch):
    run_command("lintian", "--fail-on", "error,warning", get_package_path("deb", arch))


def test_man_page_has_every_command_and_option(usr_directory, options_by_command):
    variables = {"MANPATH": usr_directory / "share/man", "MANWIDTH": "200", "PATH": "/usr/bin:/bin"}
    page = run_command("sh", "-c", "man --warnings cuvet 2>&1", env=variables)
    assert page.startswith("CUVET(1)") and "warning:" not in page
    sections = dict(re.findall(r"^   cuvet (\S+)(.*?)(?=^   cuvet|\Z)", page, re.M | re.S))
    for command, options in options_by_command.items():
        listed = re.findall(r"^ {7}(?:-\w, )?(--\S+)", sections[command], re.M)
        assert ["--help", *listed] == options
    assert "Exit codes: 0 ok" in sections["check"]


def test_every_command_and_option_completes(complete, options_by_command):
    def find_common_completion(prefix, candidates):
        return os.path.commonprefix(
            [candidate for candidate in candidates if candidate.startswith(prefix)]
        )

    for command, options in options_by_command.items():
        assert complete(command[:-1]) == find_common_completion(command[:-1], options_by_command)
        # The arguments of `run` are completed as another command.
        for option in options if command != "run" else []:
            assert complete(f"{command} {option[:-1]}").split() == [
                command,
                find_common_completion(option[:-1], options),
            ]


@pytest.mark.parametrize(
    "line, expected_suffix",
    [
        ("--vers", "ion"),
        ("--stri", "ct"),
        ("fac", "ts.json"),
        ("facts.json --stri", "ct"),
        ("check --gpu A100 fac", "ts.json"),
        ("check --machine fac", "ts.json"),
        ("check --format h", "tml"),
        ("check --format=h", "tml"),
        ("check --ignore no-ker", "nel-image"),
        ("rule no-ker", "nel-image"),
        ("snapshot -o fac", "ts.json"),
        ("diff facts.json fac", "ts.json"),
        ("run -- whoam", "i"),
        ("run -- cat fac", "ts.json"),
        ("check --driver fac", ""),
        ("inspect --format h", ""),
        ("suggest fac", ""),
    ],
)
def test_tab_completes_argument_values(complete, line, expected_suffix):
    assert complete(line) == line + expected_suffix
