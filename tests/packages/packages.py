"""Locates the packages that scripts/package built, and provides tools to test them."""

import json
import platform
import re
import shutil
import subprocess

import pytest

from harness import REPOSITORY_ROOT

NATIVE_ARCH = platform.machine()
PACKAGE_BUILD_DIRECTORY = REPOSITORY_ROOT / "build/package"
VERSION = re.search(
    r"project\(cuvet VERSION (\S+)", (REPOSITORY_ROOT / "CMakeLists.txt").read_text()
)[1]
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def run_command(*command, expected_exit_code=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == expected_exit_code, result.stdout + result.stderr
    return result.stdout


def get_package_path(kind, arch=NATIVE_ARCH):
    pattern = {
        "executable": f"cuvet-{VERSION}-linux-{arch}.tar.gz",
        "wheel": f"cuvet-{VERSION}-*_{arch}.whl",
        "deb": f"cuvet_{VERSION}_{DEBIAN_ARCHITECTURES[arch]}.deb",
    }[kind]
    [path] = (REPOSITORY_ROOT / "build/dist").glob(pattern)
    return path


def unpack_package(kind, arch, directory):
    """Unpacks into `directory`. Returns the paths of the executable and the share directory."""
    if kind == "deb":
        run_command("dpkg-deb", "--extract", get_package_path(kind, arch), directory)
    else:
        shutil.unpack_archive(
            get_package_path(kind, arch), directory, "zip" if kind == "wheel" else None
        )
    [executable] = [*directory.glob("*/bin/cuvet"), *directory.glob("*.data/scripts/cuvet")]
    [share] = directory.rglob("share")
    return executable, share


def get_emulator_prefix(arch):
    return [] if arch == NATIVE_ARCH else [shutil.which(f"qemu-{arch}-static")]


def assert_check_verdicts(command, inputs, **options):
    """`inputs` is the path of the `inputs` fixture directory as seen by `command`."""
    for target, gpu, expected_exit_code, verdict, rule in [
        ("saxpy.fatbin", "H100", 0, "degraded", "ptx-jit-only"),
        ("venv", "5090", 1, "fails", "no-kernel-image"),
    ]:
        arguments = ["check", f"{inputs}/{target}", "--gpu", gpu, "--format", "json"]
        report = json.loads(
            run_command(
                *command, *arguments, expected_exit_code=expected_exit_code, cwd="/", **options
            )
        )
        assert (report["verdict"], report["findings"][0]["rule"]) == (verdict, rule)


def install_from_conda_forge(name, *request):
    prefix = PACKAGE_BUILD_DIRECTORY / name
    if not (prefix / ".complete").exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"needs micromamba, to fetch {name}")
        shutil.rmtree(prefix, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        run_command("micromamba", "create", "--yes", "--prefix", prefix, *channel, *request)
        (prefix / ".complete").touch()
    return prefix


def install_from_pypi(requirement):
    directory = PACKAGE_BUILD_DIRECTORY / requirement.replace("==", "-")
    if not directory.exists():
        run_command(
            PACKAGE_BUILD_DIRECTORY / "tools/bin/pip",
            "install",
            "--no-compile",
            "--target",
            directory,
            requirement,
        )
    return directory
