"""run and check --pid."""

import os
import pty
import signal
import subprocess

import pytest

from builders import build_elf, make_fatbin
from harness import CUVET, parse_report, run_cuvet

RUN_SHELL = [CUVET, "run", "--", "/bin/sh", "-c"]
INCLUDES = "#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>\n"


def build_program(path, body, **elf_options):
    source = f"{INCLUDES}__attribute__((constructor)) static void work(void) {{ {body} }}\n"
    return build_elf(path, source=source, kind="program", **elf_options)


def test_run_preserves_streams_arguments_and_exit_code():
    script = "cat; head -c 3000000 /dev/zero | tr '\\0' '\\377' >&2; echo \"$1\"; exit 42"
    result = subprocess.run(
        [*RUN_SHELL, script, "sh", "--help me"], input=b"in\n", capture_output=True
    )
    assert (result.returncode, result.stdout, result.stderr) == (
        42,
        b"in\n--help me\n",
        b"\xff" * 3000000,
    )


@pytest.mark.parametrize("signal_number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_run_terminates_with_command_signal(signal_number):
    assert (
        subprocess.run([*RUN_SHELL, f"kill -{int(signal_number)} $$"]).returncode == -signal_number
    )


@pytest.mark.parametrize("name", ["TERM", "USR1", "INT"])
def test_signals_are_forwarded_to_command(name):
    script = f"trap 'exit 7' {name}; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([*RUN_SHELL, script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, f"SIG{name}"))
        assert process.wait(30) == 7


def test_stderr_terminal_is_preserved():
    master_fd, slave_fd = pty.openpty()
    assert subprocess.run([*RUN_SHELL, "[ -t 2 ] && echo a >&2"], stderr=slave_fd).returncode == 0
    assert os.read(master_fd, 100) == b"a\r\n"
    assert subprocess.run([*RUN_SHELL, "[ -t 2 ]"], stderr=subprocess.PIPE).returncode == 1


def test_background_process_output_is_relayed_after_exit(tmp_path):
    script = f"(while [ ! -e {tmp_path}/go ]; do sleep 0.05; done; echo late >&2) &"
    with subprocess.Popen([*RUN_SHELL, script], stderr=subprocess.PIPE) as process:
        assert process.wait(30) == 0
        (tmp_path / "go").touch()
        assert process.stderr.read() == b"late\n"


def test_missing_command_exits_127():
    result = run_cuvet("run", "--", "/no/such")
    assert (result.returncode, result.stderr) == (
        127,
        "cuvet: cannot run '/no/such': no such file or directory\n",
    )
    assert run_cuvet("run").returncode == 2


def test_failure_report_uses_libraries_mapped_by_child(machine, tmp_path):
    old = build_elf(
        tmp_path / "elsewhere/libcublas.so.10.0",
        code=make_fatbin("sm_75") + make_fatbin("sm_75 compute_70"),
    )
    body = f'dlopen("{old}", RTLD_NOW); fputs("CUBLAS_STATUS_EXECUTION_FAILED\\n", stderr); sleep(1); exit(3);'
    child = build_program(tmp_path / "child", body)
    parent = build_program(
        tmp_path / "parent", f'if (!fork()) execl("{child}", "child", NULL); sleep(2); exit(5);'
    )
    result = machine.run_cuvet("run", "--", parent)
    assert result.returncode == 5
    assert "error[library-predates-gpu]: cuBLAS 10.0" in result.stderr
    assert "elsewhere" in result.stderr.split("Mapped NVIDIA libraries")[1]


@pytest.mark.parametrize("code, is_reported", [("compute_75", True), ("sm_86", False)])
def test_jit_stall_is_reported_before_exit(machine, tmp_path, code, is_reported):
    compiler = build_elf(tmp_path / "libnvidia-ptxjitcompiler.so.1")
    body = f'dlopen("{compiler}", RTLD_NOW); while (clock() < 6 * CLOCKS_PER_SEC); fputs("done\\n", stderr);'
    result = machine.run_cuvet("run", "--", build_program(tmp_path / "app", body, code=code))
    assert result.returncode == 0 and result.stderr.endswith("done\n")
    assert ("compiling PTX" in result.stderr and "ptx-jit-only" in result.stderr) == is_reported


def test_pid_check_evaluates_mapped_library(tmp_path):
    build_elf(tmp_path / "new/libkernels.so", code="sm_90")
    old = build_elf(tmp_path / "old/libkernels.so", code="sm_75")
    app = build_program(
        tmp_path / "app",
        'puts("up"); fflush(stdout); pause();',
        needs=[old],
        runpath=tmp_path / "new",
    )
    assert (
        parse_report(run_cuvet("check", app, "--gpu", "H100", "--format", "json")).verdict_and_rules
        == "ok"
    )
    with subprocess.Popen(
        [app], env={"LD_LIBRARY_PATH": str(old.parent)}, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        command = [CUVET, "check", "--pid", str(process.pid), "--gpu", "H100", "--format", "json"]
        report = parse_report(subprocess.run(command, capture_output=True, text=True))
        process.kill()
    assert report.verdict_and_rules == "fails no-kernel-image"
    assert str(old) in report["mapped"]


def test_nonexistent_pid_exits_2():
    result = run_cuvet("check", "--pid", 99999999)
    assert result.returncode == 2 and "no process" in result.stderr
