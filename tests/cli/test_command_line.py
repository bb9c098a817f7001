import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
import zipfile

import pytest

from builders import build_elf, write_file
from harness import (
    CUVET,
    IS_SANITIZED,
    REPOSITORY_ROOT,
    require_user_namespaces,
    run_check,
    run_cuvet,
)

SAXPY = REPOSITORY_ROOT / "examples/saxpy.fatbin"


def run_on_terminal(columns, *arguments, **variables):
    master_fd, slave_fd = pty.openpty()
    fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    subprocess.run(
        [CUVET, *arguments], stdout=slave_fd, stderr=slave_fd, env=variables, cwd=REPOSITORY_ROOT
    )
    os.close(slave_fd)
    output = b""
    try:
        while chunk := os.read(master_fd, 65536):
            output += chunk
    except OSError:  # EIO: the slave side is closed
        os.close(master_fd)
    return output.decode()


def test_exit_code_matches_verdict():
    runs = [
        ["--gpu", "A100"],
        ["--gpu", "H100"],
        ["--gpu", "H100", "--strict"],
        ["--gpu", "V100"],
        [],
    ]
    assert [run_cuvet("check", SAXPY, *flags).returncode for flags in runs] == [0, 0, 1, 1, 3]


def test_check_is_the_default_command():
    assert (
        run_cuvet("--gpu", "A100", SAXPY).stdout
        == run_cuvet("check", SAXPY, "--gpu", "A100").stdout
    )


def test_ignore_flag_suppresses_rule():
    report = run_check(SAXPY, "V100", "--ignore", "no-kernel-image")
    assert (report.verdict_and_rules, report["ignored"]) == ("ok", ["no-kernel-image"])


def test_no_gpu_lists_supported_architectures():
    output = run_cuvet("check", SAXPY).stdout
    assert "no NVIDIA GPU" in output
    assert re.search(r"8\.9 +Ada .* native +580", output)


def test_gpu_all_fails_only_if_no_gpu_is_supported(tmp_path):
    report = run_check(SAXPY, "all")
    verdicts = {machine["name"]: machine["verdict"] for machine in report["machines"]}
    assert report.verdict_and_rules == "ok"
    assert [verdicts[name] for name in ["sm_70", "sm_80", "sm_90"]] == ["fails", "ok", "degraded"]
    assert (
        run_check(build_elf(tmp_path / "libfermi.so", code="sm_20"), "all").verdict_and_rules
        == "fails no-kernel-image"
    )
    assert (
        run_check(build_elf(tmp_path / "libnext.so", code="sm_150"), "all").verdict_and_rules
        == "ok"
    )


def test_every_local_gpu_is_evaluated(tmp_path):
    require_user_namespaces()
    for address, device in [("0000:01:00.0", "0x2204"), ("0000:02:00.0", "0x1b06")]:
        for name, value in [("vendor", "0x10de"), ("device", device), ("class", "0x030000")]:
            write_file(tmp_path / "sys/bus/pci/devices" / address / name, value + "\n")
    shutil.copy(SAXPY, tmp_path)
    assert "driver-missing" in run_in_empty_root(tmp_path, "check", "saxpy.fatbin").stdout
    write_file(tmp_path / "sys/module/nvidia/version", "580.65.06\n")
    result = run_in_empty_root(tmp_path, "check", "saxpy.fatbin")
    assert (result.returncode, "no-kernel-image" in result.stdout) == (1, True)
    assert (
        "GeForce RTX 3090 (sm_86) and GeForce GTX 1080 Ti (sm_61) with driver 580.65.06"
        in result.stdout
    )


def run_in_empty_root(directory, *arguments):
    if IS_SANITIZED:
        pytest.skip("only the optimised build is static")
    shutil.copy(CUVET, directory)
    command = ["unshare", "-r", f"--root={directory}", "/cuvet", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_static_executable_runs_in_empty_root(tmp_path):
    require_user_namespaces()
    shutil.copy(SAXPY, tmp_path)
    result = run_in_empty_root(tmp_path, "check", "/saxpy.fatbin", "--gpu", "H100")
    assert (result.returncode, "ptx-jit-only" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    "arguments, hint",
    [
        (["chekc"], "did you mean check?"),
        (["check", "--gpus", "A100"], "did you mean --gpu?"),
        (["check", "--gpu", "309"], "GeForce RTX 3090"),
        (["check", "--gpu", "rtx 6000"], "RTX 6000 Ada"),
        (["check", "--driver", "latest"], "535"),
        (["check", "--ignore", "ptx-jit"], "ptx-jit-only"),
        (["check", "--format", "yaml"], "json"),
        (["inspect"], "required"),
        (["rule", "no-kernel"], "no-kernel-image"),
    ],
)
def test_bad_usage_exits_2_with_hint(arguments, hint):
    result = run_cuvet(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert hint in result.stderr


def test_colour_requires_terminal_without_no_color():
    arguments = ["check", "examples/saxpy.fatbin", "--gpu", "H100"]
    assert "\x1b[" in run_on_terminal(100, *arguments)
    assert "\x1b" not in run_on_terminal(100, *arguments, NO_COLOR="1")
    assert "\x1b" not in run_cuvet(*arguments, cwd=REPOSITORY_ROOT).stdout


def test_narrow_terminal_wraps_text_but_not_commands():
    lines = run_on_terminal(
        44, "check", "examples/saxpy.fatbin", "--gpu", "H100", NO_COLOR="1"
    ).splitlines()
    assert [line.split()[0] for line in lines if len(line) > 44] == ["export"]


def test_stdout_write_error_exits_2():
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run([CUVET, "rule"], stdout=full, stderr=subprocess.DEVNULL).returncode == 2
        )


def test_progress_bar_appears_only_on_terminal(tmp_path):
    package = tmp_path / "large.zip"
    with zipfile.ZipFile(package, "w") as archive:
        archive.write(SAXPY, "saxpy.fatbin")
        archive.writestr("weights", bytes(70 << 20))
    output = run_on_terminal(80, "check", package, "--gpu", "A100", NO_COLOR="1")
    assert "unpacking [####" in output and "unpacking" not in output.split("\r\x1b[K")[-1]
    assert run_cuvet("check", package, "--gpu", "A100").stderr == ""
