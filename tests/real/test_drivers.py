"""NVIDIA's real stub and compatibility libraries on a simulated machine."""

import shutil

from machines import Machine


def copy_as_libcuda(library, directory):
    directory.mkdir()
    shutil.copy(library, directory / "libcuda.so.1")
    return directory


def test_toolkit_stub_reports_stub_driver(find_installed, tmp_path):
    stub = next(find_installed("stub12.9").glob("targets/*/lib/stubs/libcuda.so"))
    machine = Machine(tmp_path)
    directory = copy_as_libcuda(stub, machine.shared_directory / "first")
    assert machine.run_check(LD_LIBRARY_PATH=directory).verdict_and_rules == "fails stub-driver"


def test_compat_driver_on_geforce_reports_compat_driver_misused(find_installed, tmp_path):
    machine = Machine(tmp_path, ["3090"])
    compat = shutil.copytree(
        find_installed("compat595") / "cuda-compat",
        machine.shared_directory / "compat",
        symlinks=True,
    )
    report = machine.run_check(LD_LIBRARY_PATH=compat)
    assert report.verdict_and_rules == "fails compat-driver-misused" and "804" in str(
        report.first_finding
    )
