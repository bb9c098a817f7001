"""cuvet's side effects, determinism, and behaviour under resource limits and signals."""

import gzip
import random
import re
import resource
import signal
import subprocess
import time

import pytest

from archives import OciImage, collect_files, make_library, make_tar, write_wheel
from builders import PythonEnvironment, build_compiler, write_file
from harness import CUVET, IS_SANITIZED, isolate_command

skip_if_sanitized = pytest.mark.skipif(
    IS_SANITIZED, reason="a sanitizer needs memory, files and ptrace"
)


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    directory = tmp_path_factory.mktemp("targets")
    venv = PythonEnvironment(directory / "venv").install_torch().install_jax()
    write_file(venv.site_packages / "start.pth", "import os; os.system('touch /ran')\n")
    build_compiler(directory / "bin/ptxas", "10.1")
    large = make_library(code="sm_80", sections={".filler": bytes(8 << 20)})
    return {
        "environment": venv,
        "wheel": write_wheel(directory, "ops", {"ops/libops.so": large}),
        "image": OciImage(directory / "image", collect_files(venv.prefix, "opt/venv/")),
        "script": write_file(
            directory / "job.sh", "#SBATCH -p gpu\nexport A=$(touch /ran)\npython x.py\n"
        ),
        "dockerfile": write_file(
            directory / "Dockerfile", "FROM python:3.11\nRUN pip install torch==2.0.1\n"
        ),
    }


TARGET_KINDS = ["environment", "wheel", "image", "script", "dockerfile"]


def run_isolated(*arguments, limits=(), **options):
    def set_limits():
        for kind, limit in limits:
            resource.setrlimit(kind, (limit, limit))

    options = {"env": {}, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(
        isolate_command(list(map(str, arguments))), preexec_fn=set_limits, timeout=60, **options
    )


@skip_if_sanitized
@pytest.mark.parametrize("kind", TARGET_KINDS)
def test_check_has_no_exec_network_or_writes_outside_tmpdir(targets, tmp_path, kind):
    trace, temp_directory = tmp_path / "trace", tmp_path / "scratch"
    temp_directory.mkdir()
    variables = {"TMPDIR": temp_directory, "PATH": targets["script"].parent / "bin"}
    tracer = ["/usr/bin/strace", "-fqq", "-e", "trace=%file,%network,%process", "-o", trace]
    result = run_isolated(*tracer, CUVET, "check", targets[kind], "--gpu", "H100", env=variables)
    assert result.returncode in [0, 1] and result.stdout
    calls = re.findall(r"^\d+ +(\w+)\((.*)", trace.read_text(), re.M)
    assert [name for name, _ in calls].count("execve") == 1
    read_only_calls = r"open.*|.*stat.*|.*access.*|readlink.*|getcwd|execve|clone3?|exit.*"
    for name, arguments in calls:
        writes = not re.fullmatch(read_only_calls, name) or re.search(
            "O_WRONLY|O_RDWR|O_CREAT", arguments
        )
        assert not writes or f'"{temp_directory}/' in arguments, (name, arguments)
    assert not list(temp_directory.iterdir())


@pytest.mark.parametrize("kind", TARGET_KINDS)
def test_output_is_deterministic(targets, kind):
    command = [
        CUVET,
        "check",
        targets[kind],
        "--gpu",
        "5090",
        "--gpu",
        "T4",
        "-v",
        "--format",
        "json",
    ]
    outputs = {
        run_isolated(*prefix, *command).stdout for prefix in [[], [], [], ["/usr/bin/taskset", "1"]]
    }
    assert len(outputs) == 1 and b"verdict" in outputs.pop()


@skip_if_sanitized
@pytest.mark.parametrize("kind", TARGET_KINDS)
@pytest.mark.parametrize("limit", [(resource.RLIMIT_NOFILE, 16), (resource.RLIMIT_AS, 512 << 20)])
def test_low_resource_limit_does_not_change_output(targets, kind, limit):
    command = [CUVET, "check", targets[kind], "--gpu", "5090"]
    assert run_isolated(*command, limits=[limit]).stdout == run_isolated(*command).stdout


@skip_if_sanitized
def test_file_larger_than_address_space_is_unpacked_in_chunks(tmp_path):
    files = {"libops.so": make_library(code="sm_80") + bytes(300 << 20)}
    tar = write_file(tmp_path / "ops.tar.gz", gzip.compress(make_tar(files), 1))
    for archive in [write_wheel(tmp_path, "ops", files), tar]:
        result = run_isolated(
            CUVET, "check", archive, "--gpu", "A100", limits=[(resource.RLIMIT_AS, 256 << 20)]
        )
        assert result.returncode == 0, result


def test_file_size_limit_is_reported(targets):
    result = run_isolated(
        CUVET, "check", targets["wheel"], "--gpu", "A100", limits=[(resource.RLIMIT_FSIZE, 1 << 20)]
    )
    assert result.returncode == 3 and b"file too large" in result.stdout


def test_closed_stdout_exits_silently_with_sigpipe():
    with subprocess.Popen([CUVET, "explain"], stdin=-1, stdout=-1, stderr=-1) as process:
        process.stdout.close()
        process.stdin.write(b"CUDA out of memory\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, b"")


def test_sigint_while_unpacking_leaves_no_temporary_files(tmp_path):
    block = gzip.compress(random.randbytes(1000) * 20_000, 1)
    archive = write_file(
        tmp_path / "large.tar.gz", gzip.compress(make_tar({"a": b"a"})) + block * 200
    )
    with subprocess.Popen(
        [CUVET, "check", archive, "--gpu", "A100"], env={"TMPDIR": tmp_path}
    ) as process:
        while "(deleted)" not in subprocess.getoutput(f"ls -l /proc/{process.pid}/fd"):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT and list(tmp_path.iterdir()) == [archive]
