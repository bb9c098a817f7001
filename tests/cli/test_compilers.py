import pytest

from builders import build_compiler, build_elf, write_file
from harness import run_check


@pytest.fixture
def make_toolkit(tmp_path):
    def build_toolkit(release, headers=None, newest_gcc=12):
        directory = tmp_path / f"cuda-{release}"
        build_compiler(directory / "bin/nvcc", release)
        build_compiler(directory / "bin/ptxas", release)
        major, minor = map(int, (headers or release).split("."))
        write_file(
            directory / "include/cuda_runtime_api.h",
            f"#define CUDART_VERSION  {major * 1000 + minor * 10}\n",
        )
        write_file(directory / "include/crt/host_config.h", f"#if __GNUC__ > {newest_gcc}\n")
        return directory

    return build_toolkit


@pytest.mark.parametrize(
    "release, gpu, expected",
    [
        ("11.8", "4090", "ok"),
        ("11.7", "4090", "fails compiler-too-old"),
        ("12.9", "P100", "ok"),
        ("13.0", "P100", "fails compiler-dropped-arch"),
        ("13.0", "sm_150", "fails compiler-too-old"),
        ("19.0", "sm_150", "unknown"),
    ],
)
def test_nvcc_verdict_depends_on_supported_architectures(make_toolkit, release, gpu, expected):
    assert run_check(make_toolkit(release), gpu).verdict_and_rules == expected


def test_nvcc_on_path_is_checked_without_target(make_toolkit):
    assert (
        run_check(None, "P100", PATH=make_toolkit("13.0") / "bin").verdict_and_rules
        == "fails compiler-dropped-arch"
    )


def test_mismatched_ptxas_or_headers_report_mixed_toolkits(make_toolkit):
    assert (
        run_check(make_toolkit("12.1", headers="11.8"), "A100").verdict_and_rules
        == "fails compiler-mixed-toolkits"
    )
    directory = make_toolkit("12.4")
    (directory / "bin/ptxas").unlink()
    assert run_check(directory, "A100").verdict_and_rules == "fails compiler-missing"
    assert (
        run_check(directory, "A100", PATH=make_toolkit("11.8") / "bin").verdict_and_rules
        == "fails compiler-mixed-toolkits"
    )


def test_too_new_gcc_reports_host_compiler_unsupported(make_toolkit, tmp_path):
    path = build_elf(tmp_path / "bin/x86_64-linux-gnu-gcc-13", kind="program").parent
    (path / "gcc").symlink_to("x86_64-linux-gnu-gcc-13")
    build_elf(path / "g++-11", kind="program")
    assert (
        run_check(make_toolkit("12.4", newest_gcc=13), "A100", PATH=path).verdict_and_rules == "ok"
    )
    directory = make_toolkit("12.1")
    report = run_check(directory, "A100", PATH=path)
    assert report.verdict_and_rules == "fails host-compiler-unsupported"
    assert run_check(directory, "A100", **report.apply_fix(PATH=path)).verdict_and_rules == "ok"


def test_nvcc_major_differing_from_torch_is_note(venv, make_toolkit):
    report = run_check(venv.install_torch(), "A100", CUDA_HOME=make_toolkit("11.8"))
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["toolkit-framework-mismatch"])
    assert run_check(venv, "A100", CUDA_HOME=make_toolkit("12.1")).note_rules == []


def test_malformed_cuda_variable_reports_bad_environment_variable(venv, make_toolkit):
    directory = make_toolkit("12.4")
    report = run_check(venv.install_torch(), "A100", CUDA_HOME=f":{directory}")
    assert (report.verdict_and_rules, report.fix_commands) == (
        "degraded bad-environment-variable",
        f"export CUDA_HOME={directory}",
    )
    assert (
        run_check(venv, "A100", CUDA_CACHE_MAXSIZE="2G").verdict_and_rules
        == "degraded bad-environment-variable"
    )


def test_nonexistent_cuda_home_reports_bad_environment_variable(tmp_path):
    assert (
        run_check(None, "A100", CUDA_HOME="/none").verdict_and_rules
        == "unknown bad-environment-variable"
    )
    report = run_check(
        build_elf(tmp_path / "app", code="sm_80", kind="program"), "A100", CUDA_HOME="/none"
    )
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["bad-environment-variable"])
