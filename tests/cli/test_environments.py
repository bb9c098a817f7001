"""Python environment discovery and import resolution."""

import shutil

import pytest

from builders import PythonEnvironment, build_elf, write_file
from harness import run_check, run_cuvet

NO_KERNEL_IMAGE = "fails no-kernel-image"


def write_stale_package(directory):
    build_elf(directory / "stale/_C.so", code="sm_52")
    write_file(directory / "stale/__init__.py")


@pytest.mark.parametrize("subpath", ["", "bin/python", "lib/python3.11/site-packages"])
def test_environment_is_found_from_prefix_interpreter_or_site_packages(venv, subpath):
    assert (
        run_check(venv.install_torch().prefix / subpath, "5090").verdict_and_rules
        == NO_KERNEL_IMAGE
    )


@pytest.mark.parametrize("variable, subpath", [("VIRTUAL_ENV", ""), ("PATH", "bin")])
def test_default_target_is_active_environment(venv, variable, subpath):
    assert (
        run_check(
            None, "5090", **{variable: venv.install_torch().prefix / subpath}
        ).verdict_and_rules
        == NO_KERNEL_IMAGE
    )


def test_pyenv_shim_resolves_to_selected_version(tmp_path):
    python = PythonEnvironment(tmp_path / "versions/3.11.7").install_torch()
    (python.prefix / "pyvenv.cfg").unlink()
    write_file(tmp_path / "shims/python", "#!/bin/sh\n")
    write_file(tmp_path / "version", "3.11.7\n")
    assert run_check(None, "5090", PATH=tmp_path / "shims").verdict_and_rules == NO_KERNEL_IMAGE


def test_pip_target_directory_is_checked(venv, tmp_path):
    shutil.move(venv.install_torch().site_packages, tmp_path / "packages")
    assert run_check(tmp_path / "packages", "A100").verdict_and_rules == "ok"


def test_user_site_shadows_conda_but_not_a_venv(conda, venv, tmp_path):
    PythonEnvironment(tmp_path / "home/.local").install_torch(cuda=None)
    home = {"HOME": tmp_path / "home"}
    assert (
        run_check(conda.install_torch(), "A100", **home).verdict_and_rules == "fails cpu-only-build"
    )
    assert run_check(conda, "A100", PYTHONNOUSERSITE=1, **home).verdict_and_rules == "ok"
    assert run_check(venv.install_torch(), "A100", **home).verdict_and_rules == "ok"


def test_pythonpath_shadows_site_packages(venv, tmp_path):
    other = PythonEnvironment(tmp_path / "other").install_torch(cuda=None)
    assert (
        run_check(venv.install_torch(), "A100", PYTHONPATH=other.site_packages).verdict_and_rules
        == "fails cpu-only-build"
    )


@pytest.mark.parametrize("value, expected", [("true", "ok"), ("True", "ok"), ("false", "unknown")])
def test_system_site_packages_follow_pyvenv_cfg(venv, conda, value, expected):
    config = (
        f"\ufeffhome = {conda.install_torch()}/bin\r\ninclude-system-site-packages = {value}\r\n"
    )
    write_file(venv.prefix / "pyvenv.cfg", config)
    assert run_check(venv, "A100").verdict_and_rules == expected


def test_pth_file_extends_search_path(venv, conda):
    write_file(
        venv.site_packages / "more.pth",
        f"# a remark\r\nimport os\r\n{conda.install_torch().site_packages}\r\n",
    )
    assert run_check(venv, "5090").verdict_and_rules == NO_KERNEL_IMAGE


def test_editable_install_by_pth_file_is_checked(venv, tmp_path):
    write_stale_package(tmp_path / "src")
    write_file(venv.site_packages / "__editable__.stale-1.0.pth", f"{tmp_path}/src\n")
    venv.write_dist_info("stale", "1.0")
    assert run_check(venv, "A100").verdict_and_rules == NO_KERNEL_IMAGE


def test_editable_install_by_finder_is_checked(venv, tmp_path):
    write_stale_package(tmp_path / "src")
    mapping = f"MAPPING: dict[str, str] = {{'stale': '{tmp_path}/src/stale'}}\n"
    write_file(venv.site_packages / "__editable___stale_1_0_finder.py", mapping)
    venv.write_dist_info("stale", "1.0")
    assert run_check(venv, "A100").verdict_and_rules == NO_KERNEL_IMAGE


@pytest.mark.parametrize("directory", ["src", "stale-1.0-py2.7-linux-x86_64.egg"])
def test_python_2_egg_install_is_checked(tmp_path, directory):
    environment = PythonEnvironment(tmp_path / "old", python="2.7")
    write_stale_package(environment.site_packages / directory)
    if directory == "src":
        write_file(
            environment.site_packages / "src/stale.egg-info/PKG-INFO", "Name: stale\nVersion: 1.0\n"
        )
    write_file(environment.site_packages / "easy-install.pth", f"./{directory}\n")
    assert run_check(environment, "A100").verdict_and_rules == NO_KERNEL_IMAGE


def test_program_in_conda_package_is_checked(conda):
    build_elf(conda.prefix / "bin/gmx", code="sm_52", kind="program")
    conda.write_conda_record("gromacs", "2024.1", "cuda_0", ["cuda-version >=12"], ["bin/gmx"])
    assert run_check(conda, "A100").verdict_and_rules == NO_KERNEL_IMAGE


def test_conda_framework_gets_a_conda_fix(conda):
    conda.install_torch(cuda=None).write_conda_record("pytorch", "2.5.1", "cpu_mkl_0")
    assert "conda install" in run_check(conda, "A100").fix_commands


def test_activation_script_variables_are_applied(conda, tmp_path):
    old = build_elf(tmp_path / "cuda/libnvJitLink.so.12", exports=["__nvJitLinkCreate_12_1"])
    write_file(
        conda.install_torch().prefix / "etc/conda/activate.d/a.sh",
        f"export LD_LIBRARY_PATH={old.parent}\n",
    )
    assert run_check(conda, "A100").verdict_and_rules == "fails library-conflict"


def test_command_substitution_in_activation_makes_missing_library_unknown(conda):
    shutil.rmtree(conda.install_torch().site_packages / "nvidia/cublas")
    assert run_check(conda, "A100").verdict_and_rules == "fails library-missing"
    write_file(conda.prefix / "etc/conda/activate.d/a.sh", "export LD_LIBRARY_PATH=$(find-cuda)\n")
    assert run_check(conda, "A100").verdict_and_rules == "unknown"


def test_environment_without_cuda_software_is_unchecked(venv):
    assert run_check(venv, "A100")["unchecked"][0]["why"] == "no CUDA software was found in it"


def test_misspelled_package_exits_2_with_suggestion(venv):
    result = run_cuvet("check", venv.install_torch(), "--package", "troch")
    assert (result.returncode, "did you mean torch?" in result.stderr) == (2, True)
