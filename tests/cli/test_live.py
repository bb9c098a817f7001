"""`check --live` against the test driver."""

import pytest

from builders import build_elf, compile_test_driver, make_fatbin


@pytest.fixture
def build_program(tmp_path):
    def build_with_cublas(code):
        cublas = tmp_path / "lib/libcublas.so.12"
        build_elf(cublas, code=code, flags=[compile_test_driver()])
        return build_elf(
            tmp_path / "app",
            code=make_fatbin("sm_86"),
            needs=[cublas],
            rpath=cublas.parent,
            kind="program",
        )

    return build_with_cublas


def list_live_results(report):
    return [(result["kind"], result["passed"]) for result in report["machines"][0]["live"]]


def test_default_check_allocates_no_gpu_memory(machine, build_program):
    report = machine.run_check(
        build_program("sm_86"), TEST_cuDevicePrimaryCtxRetain="crash", TEST_cuMemAlloc_v2="crash"
    )
    assert (report.verdict_and_rules, list_live_results(report)) == ("ok", [])


def test_live_runs_every_test_and_leaves_no_cache(machine, build_program):
    report = machine.run_check(build_program("sm_86"), "--live")
    assert report.verdict_and_rules == "ok"
    assert list_live_results(report) == [
        (kind, True) for kind in ["start", "kernel", "module", "module", "matmul"]
    ]
    assert not list(machine.root.glob("tmp/cuvet*"))


@pytest.mark.parametrize(
    "variables, rule, expected_text",
    [
        ({"TEST_unwritten": 1}, "gpu-hardware-fault", "is incorrect"),
        ({"TEST_kernel_error": 1}, "gpu-hardware-fault", "wrote 2 instead of 1"),
        ({"TEST_cuModuleLoadData": 209}, "no-kernel-image", "NO_BINARY_FOR_GPU"),
        ({"TEST_cuModuleLoadData": 222}, "ptx-too-new", "UNSUPPORTED_PTX_VERSION"),
        ({"TEST_cuModuleLoadData": "hang"}, "driver-unresponsive", "had not returned"),
        ({"TEST_cuDevicePrimaryCtxRetain": 46}, "device-busy", "error 46"),
        ({"TEST_cuDevicePrimaryCtxRetain": 2}, "out-of-memory", "error 2"),
        ({"TEST_cublasCreate_v2": "crash"}, "library-conflict", "segmentation fault"),
    ],
)
def test_live_failure_reports_expected_rule(machine, build_program, variables, rule, expected_text):
    timeout = 2 if "hang" in variables.values() else 50
    report = machine.run_check(build_program("sm_86"), "--live", "--timeout", timeout, **variables)
    assert report.verdict_and_rules == f"fails {rule}"
    assert expected_text in str(report.first_finding["evidence"])


def test_passing_matmul_does_not_clear_library_predates_gpu(machine, build_program):
    old = build_program(make_fatbin("sm_75") + make_fatbin("sm_75 compute_70"))
    report = machine.run_check(old, "--live")
    assert (report.verdict_and_rules, list_live_results(report)[-1]) == (
        "fails library-predates-gpu",
        ("matmul", True),
    )
    report = machine.run_check(old, "--live", TEST_unwritten=1)
    assert report.verdict_and_rules == "fails library-predates-gpu"
    assert "is incorrect" in str(report.first_finding["evidence"])


def test_timeout_during_predicted_jit_is_unchecked(machine, tmp_path):
    program = build_elf(tmp_path / "app", code="compute_75", kind="program")
    report = machine.run_check(program, "--live", "--timeout", 2, TEST_cuModuleLoadData="hang")
    assert report.verdict_and_rules == "unknown ptx-jit-only"
    assert "still compiling PTX" in report["unchecked"][0]["why"]
