"""Tests the static executable in minimal root file systems and on old glibc."""

import json
import shutil

import pytest

from harness import REPOSITORY_ROOT, require_user_namespaces
from machines import Machine
from packages import (
    NATIVE_ARCH,
    PACKAGE_BUILD_DIRECTORY,
    assert_check_verdicts,
    get_emulator_prefix,
    install_from_conda_forge,
    run_command,
    unpack_package,
)

SANDBOX_SCRIPT = """root=$1; shift
[ ! -d "$root/dev" ] || /bin/mount --bind "$root/dev" "$root/dev" || exit 99
/bin/mount --rbind "$root" "$root" && /bin/mount -o remount,bind,ro "$root" || exit 99
[ ! -d "$root/tmp" ] || /bin/mount -t tmpfs -o noexec none "$root/tmp" || exit 99
exec /usr/bin/unshare --map-user=1000 --map-group=1000 --root="$root" "$@"
"""
HOME = {"HOME": "/home/user"}


@pytest.fixture(scope="session")
def executable(arch, tmp_path_factory):
    return unpack_package("executable", arch, tmp_path_factory.mktemp("unpacked"))[0]


@pytest.fixture(scope="session")
def old_glibc(arch):
    subdir = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[arch]
    prefix = install_from_conda_forge(f"glibc-2.17-{subdir}", "--no-deps", f"sysroot_{subdir}=2.17")
    return prefix / f"{arch}-conda-linux-gnu/sysroot"


def make_sandbox_command(root, executable, arch):
    """Returns a command to run cuvet unprivileged in `root`: read-only but /dev; noexec /tmp."""
    require_user_namespaces()
    sandbox_paths = []
    for file in [*get_emulator_prefix(arch), executable]:
        sandbox_paths.append("/" + shutil.copy(file, root).rpartition("/")[2])
    return ["/usr/bin/unshare", "-rm", "/bin/sh", "-c", SANDBOX_SCRIPT, "sh", root, *sandbox_paths]


def build_driver(path, arch, old_glibc):
    source, libc = REPOSITORY_ROOT / "tests/support/test_driver.c", old_glibc / "lib64/libc.so.6"
    flags = ["-O2", "-shared", "-fPIC", "-nostdlib", f"-Wl,-soname,{path.name}"]
    cross = PACKAGE_BUILD_DIRECTORY / f"gcc-{arch}/bin/{arch}-conda-linux-gnu-gcc"
    run_command("cc" if arch == NATIVE_ARCH else cross, *flags, source, libc, "-o", path.resolve())


def test_executable_is_small_static_and_stripped(executable):
    assert executable.stat().st_size < 15_000_000
    layout = run_command("readelf", "--wide", "--sections", "--segments", executable)
    assert ".text" in layout
    assert not [part for part in [".symtab", ".debug_", "INTERP", "DYNAMIC"] if part in layout]
    assert bytes(REPOSITORY_ROOT) not in executable.read_bytes()


@pytest.mark.parametrize("directories", [[], ["tmp", "home/user"]], ids=["empty", "home-and-tmp"])
def test_minimal_root_reports_expected_verdicts(executable, arch, inputs, tmp_path, directories):
    shutil.copytree(inputs, tmp_path / "inputs")
    for directory in directories:
        (tmp_path / directory).mkdir(parents=True)
    assert_check_verdicts(make_sandbox_command(tmp_path, executable, arch), "/inputs", env=HOME)


def test_probe_starts_on_glibc_2_17(executable, arch, old_glibc, tmp_path):
    if arch != NATIVE_ARCH:
        pytest.skip("under QEMU cuvet cannot start its probe; the next test runs the probe alone")
    machine = Machine(tmp_path)
    for name in ["libcuda.so.1", "libnvidia-ml.so.1"]:
        build_driver(machine.driver_directory / name, arch, old_glibc)
    for directory in ["tmp", "home/user"]:
        (machine.root / directory).mkdir(parents=True)
    command = make_sandbox_command(machine.root, executable, arch)
    variables = {**machine.variables, **HOME, "LD_LIBRARY_PATH": "/opt/driver"}
    arguments = ["check", "--machine-only", "--live", "--format", "json"]

    assert "no dynamic loader" in run_command(
        *command, *arguments, env=variables, expected_exit_code=3
    )
    for directory in ["lib", "lib64"]:
        shutil.copytree(old_glibc / directory, machine.root / directory, symlinks=True)
    [machine_report] = json.loads(run_command(*command, *arguments, env=variables))["machines"]
    assert [(t["kind"], t["passed"]) for t in machine_report["live"]] == [
        ("start", True),
        ("kernel", True),
    ]


def test_standalone_probe_runs_on_glibc_2_17(executable, arch, old_glibc, tmp_path):
    probe = PACKAGE_BUILD_DIRECTORY / arch / "probe/cuvet_probe"
    assert probe.read_bytes() in executable.read_bytes()
    driver = tmp_path / "libcuda.so.1"
    build_driver(driver, arch, old_glibc)
    loader = [old_glibc / "lib64/ld-2.17.so", "--library-path", old_glibc / "lib64"]
    command = [*get_emulator_prefix(arch), *loader, probe, "live", driver]
    variables = {"TEST_GPUS": "GH200:90;", "TEST_VERSION": "560.35.03", "TEST_cuInit": "0"}
    messages = run_command(
        "/bin/sh", "-c", 'exec "$@" 3>&1', "sh", *command, env=variables
    ).splitlines()
    assert "calling\tcuMemcpyDtoH_v2" in messages and messages[-1] == "done"
    assert not [line for line in messages if line.startswith(("failed", "wrong", "unloadable"))]
