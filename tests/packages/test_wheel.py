import os
import sys

import pytest

from harness import REPOSITORY_ROOT
from packages import (
    NATIVE_ARCH,
    PACKAGE_BUILD_DIRECTORY,
    assert_check_verdicts,
    get_package_path,
    install_from_conda_forge,
    install_from_pypi,
    run_command,
)


@pytest.fixture(params=["file", "git"])
def source(request):
    """The git source compiles HEAD, which takes minutes with a cold ccache."""
    if request.param == "file":
        return get_package_path("wheel")
    return f"git+{REPOSITORY_ROOT.as_uri()}@{run_command('git', '-C', REPOSITORY_ROOT, 'rev-parse', 'HEAD').strip()}"


@pytest.fixture
def variables(tmp_path):
    return os.environ | {
        "UV_CACHE_DIR": str(tmp_path / "uv"),
        "PIP_NO_CACHE_DIR": "1",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        # Unoptimised for speed: this tests the installation method, not the code.
        "SKBUILD_CMAKE_BUILD_TYPE": "None",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
        "CCACHE_DIR": str(PACKAGE_BUILD_DIRECTORY / "ccache"),
        # Each installer clones into a new subdirectory of tmp_path.
        "CCACHE_BASEDIR": str(tmp_path),
        "TMPDIR": str(tmp_path),
    }


def test_pip_installs_and_uninstalls_cuvet(source, variables, inputs, tmp_path):
    venv = tmp_path / "venv"
    run_command(sys.executable, "-m", "venv", venv)
    run_command(venv / "bin/pip", "install", source, env=variables, cwd="/")
    assert_check_verdicts([venv / "bin/cuvet"], inputs, env={})
    assert "squashfs-tools-ng" in (venv / "share/doc/cuvet/NOTICES").read_text()
    run_command(venv / "bin/pip", "uninstall", "--yes", "cuvet")
    assert not [path for path in venv.rglob("*") if "cuvet" in path.name and path.is_file()]


def test_uvx_runs_cuvet(source, variables, inputs):
    uvx = install_from_pypi("uv==0.14.0") / "bin/uvx"
    command = [uvx, "--python", sys.executable, "--from", source, "cuvet"]
    assert_check_verdicts(command, inputs, env=variables)


@pytest.mark.skipif(NATIVE_ARCH != "x86_64", reason="pip 9 has no tag for aarch64")
def test_pip_9_on_python_2_installs_without_root(inputs, tmp_path):
    python = install_from_conda_forge("python-2.7", "python=2.7") / "bin/python"
    variables = {"PYTHONPATH": install_from_pypi("pip==9.0.1"), "HOME": tmp_path}
    assert run_command(python, "-m", "pip", "--version", env=variables).startswith("pip 9.0.1")
    run_command(
        python,
        "-m",
        "pip",
        "install",
        "--user",
        "--no-index",
        get_package_path("wheel"),
        env=variables,
    )
    assert_check_verdicts([tmp_path / ".local/bin/cuvet"], inputs, env={})


@pytest.mark.parametrize("platform", ["manylinux2014", "musllinux_1_1"])
def test_pip_selects_wheel_for_architecture(arch, platform, tmp_path):
    location_flags = [
        "--no-index",
        "--find-links",
        get_package_path("wheel").parent,
        "--target",
        tmp_path,
    ]
    platform_arguments = ["--only-binary", ":all:", "--platform", f"{platform}_{arch}", "cuvet"]
    run_command(
        PACKAGE_BUILD_DIRECTORY / "tools/bin/pip", "install", *location_flags, *platform_arguments
    )
    name = {"x86_64": "X86-64", "aarch64": "AArch64"}[arch]
    assert name in run_command("readelf", "--file-header", tmp_path / "bin/cuvet")
