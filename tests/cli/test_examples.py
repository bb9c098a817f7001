"""Runs each command in the documentation and --help verbatim, with fixtures for its files."""

import re
import shutil
import subprocess

import pytest

from archives import OciImage, make_library, write_wheel
from builders import PythonEnvironment, build_elf, write_file
from harness import CUVET, REPOSITORY_ROOT, isolate_command, run_cuvet

COMMANDS = re.findall(r"^  (?!cuvet)(\w+) {2,}", run_cuvet("--help").stdout, re.M)
LOG = "RuntimeError: CUDA error: device-side assert triggered\n"
MISSING_TOOL_ERROR = r"sinfo is not on PATH|needs skopeo"
# The `home_directory` fixture has no GPU, so an example that names none is `unknown` (3). Its
# environment supports sm_75 to sm_90, and its wheels and images only sm_80. Exit code 2 is expected
# only where the example needs Slurm or skopeo, which are not on its PATH.
EXPECTED_EXIT_CODES = {
    "cuvet": 3,
    "cuvet check $CONDA_PREFIX --package torch --verbose": 3,
    "cuvet check --live": 3,
    "cuvet check --machine-only": 3,
    "cuvet check --machine-only --live": 3,
    "cuvet check --pid 4242": 3,
    "cuvet check --verbose": 3,
    "cuvet check ./my_program --gpu all": 0,
    "cuvet check Dockerfile --gpu A100": 0,
    "cuvet check Dockerfile --gpu A100 --driver 535": 0,
    "cuvet check dist/*.whl --gpu 7.5 --gpu A100 --driver 525 --strict": 1,
    "cuvet check dist/*.whl --gpu 7.5 --gpu A100 --gpu 5090 --driver 525 --strict": 1,
    "cuvet check dist/*.whl --gpu T4 --strict": 1,
    'cuvet check dist/*.whl --strict --format markdown | tee -a "$GITHUB_STEP_SUMMARY"': 3,
    "cuvet check docker://pytorch/pytorch:latest --gpu 5090": 2,
    "cuvet check image.sif": 3,
    "cuvet check image.sif --gpu H100": 1,
    "cuvet check image.tar --gpu 3090 --driver 535": 0,
    "cuvet check new.whl --gpu all --format html > gpus.html": 0,
    "cuvet check requirements.txt --gpu 5090 --keep python=3.10": 1,
    "cuvet check today.json": 3,
    "cuvet check today.json --gpu 5090": 1,
    "cuvet check ~/other --machine cuvet-fleet-20270102-093000": 3,
    "cuvet check ~/venv --gpu 5090": 1,
    "cuvet check ~/venv --gpu 5090 --driver 570": 1,
    "cuvet check ~/venv --gpu A100 --driver 535": 0,
    "cuvet check ~/venv --machine gpu034.json": 3,
    "cuvet check ~/venv --machine today.json": 3,
    "cuvet diff old.whl new.whl": 0,
    "cuvet diff yesterday.json today.json": 3,
    "cuvet explain --gpu 3090": 1,
    "cuvet explain --here job.log": 1,
    "cuvet explain slurm-4242.out": 1,
    "cuvet fleet --format markdown": 2,
    "cuvet fleet image.sif -w 'gpu[001-016]' -- --account=lab --qos=short": 2,
    "cuvet fleet image.sif -w 'gpu[001-064]' -- --account=lab": 2,
    "cuvet fleet ~/venv -p gpu": 2,
    "cuvet inspect --kernels --gpu T4 new.whl": 0,
    "cuvet inspect libtorch_cuda.so": 0,
    "cuvet inspect libtorch_cuda.so --format json": 0,
    "cuvet inspect new.whl --kernels --gpu T4": 0,
    "cuvet rule library-predates-gpu": 0,
    "cuvet rule no-kernel-image": 0,
    "cuvet run -- python train.py": 0,
    "cuvet run -- python train.py --epochs 3": 0,
    "cuvet snapshot --format markdown": 0,
    "cuvet snapshot -o facts.json": 0,
    "cuvet snapshot -o today.json": 0,
    "cuvet suggest jax --gpu V100 --gpu H100 --installer uv": 0,
    "cuvet suggest torch --gpu 1080ti": 0,
    "cuvet suggest torch torchvision --gpu 1080ti --driver 535 --python 3.11": 0,
    "python train.py 2>&1 | cuvet explain --here": 3,
}


def list_examples():
    texts = [run_cuvet(*command, "--help").stdout for command in [[], *([c] for c in COMMANDS)]]
    for page in [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]:
        texts += re.findall(r"^```(?:sh|yaml)\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = re.findall(r"^ *(?:run: )?((?:python .*\| )?cuvet\b.*)", "\n".join(texts), re.M)
    return sorted({line.split("  ")[0] for line in lines})


@pytest.fixture(scope="module")
def home_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("home")
    PythonEnvironment(directory / "venv").install_torch()
    (directory / "other").symlink_to("venv")
    (directory / "bin").mkdir()
    (directory / "bin/cuvet").symlink_to(CUVET)
    (directory / "bin/tee").symlink_to(shutil.which("tee"))
    write_file(directory / "bin/python", "#!/bin/sh\n").chmod(0o755)
    for name in ["slurm-4242.out", "job.log"]:
        write_file(directory / name, LOG)
    write_file(directory / "Dockerfile", "FROM python:3.11\nRUN pip install torch==2.5.1\n")
    write_file(directory / "requirements.txt", "torch==2.5.1\n")
    build_elf(directory / "my_program", kind="program", code="sm_80")
    code = make_library(code="sm_80")
    write_file(directory / "libtorch_cuda.so", code)
    for name in ["old.whl", "new.whl"]:
        shutil.copy(
            write_wheel(directory / "dist", "ops", {"ops/libops.so": code}), directory / name
        )
    image = OciImage(directory / "image", {"app/libops.so": code})
    image.copy("docker-archive", "image.tar").rename(directory / "image.tar")
    image.make_squashfs().rename(directory / "image.sif")
    (directory / "cuvet-fleet-20270102-093000").mkdir()
    for name in ["today", "yesterday", "gpu034", "cuvet-fleet-20270102-093000/gpu034"]:
        run_cuvet("snapshot", directory / "venv", "-o", directory / f"{name}.json")
    return directory


def test_each_help_has_examples():
    assert len(COMMANDS) == 9
    for command in COMMANDS:
        assert re.search(rf"Examples?:\n  cuvet {command}", run_cuvet(command, "--help").stdout)


def test_exit_code_table_lists_exactly_the_documented_examples():
    assert sorted(EXPECTED_EXIT_CODES) == list_examples()


@pytest.mark.parametrize("example", list_examples())
def test_example_exits_with_expected_code(home_directory, example):
    variables = {
        "HOME": home_directory,
        "PATH": home_directory / "bin",
        "CONDA_PREFIX": home_directory / "venv",
        "GITHUB_STEP_SUMMARY": "summary",
    }
    script = example.replace("--pid 4242", "--pid $$") + "; exit $?"
    result = subprocess.run(
        isolate_command(["/bin/bash", "-o", "pipefail", "-c", script]),
        cwd=home_directory,
        env=variables,
        input=LOG,
        capture_output=True,
        text=True,
    )
    assert result.returncode == EXPECTED_EXIT_CODES[example], result.stdout + result.stderr
    if result.returncode == 2:
        assert re.search(MISSING_TOOL_ERROR, result.stderr), result.stderr
    else:
        assert result.stderr == ""


def test_documented_config_is_applied(home_directory, tmp_path):
    text = re.search(
        r"```toml\n(.*?)```", (REPOSITORY_ROOT / "docs/releases.md").read_text(), re.S
    )[1]
    result = run_cuvet(
        "check", home_directory / "new.whl", "--config", write_file(tmp_path / "cuvet.toml", text)
    )
    assert result.returncode == 1 and "RTX 5090 (sm_120) with driver 570" in result.stdout
