import subprocess

import pytest

from harness import REPOSITORY_ROOT, isolate_command, make_shell_variables, run_check


@pytest.fixture(params=["environment", "libraries"])
def cuda_10(request, find_installed, tmp_path):
    if request.param == "environment":
        return find_installed("tf1.15-cuda10")
    for library in (find_installed("tf1.15-cuda10") / "lib").glob("libcu*.so*"):
        (tmp_path / library.name).symlink_to(library)
    return tmp_path


def test_cuda_10_on_ampere_reports_library_predates_gpu(cuda_10):
    for gpu in ["A100", "RTX 3090"]:
        assert run_check(cuda_10, gpu).verdict_and_rules == "fails library-predates-gpu"
    for gpu in ["GTX 1080 Ti", "V100"]:
        assert run_check(cuda_10, gpu).verdict_and_rules == "ok"


def test_shadowed_ptxas_under_jax_reports_compiler_too_old(find_installed):
    jax, ptxas = (
        find_installed("jax0.4.23"),
        find_installed("ptxas11.8", "nvidia/cuda_nvcc/bin/ptxas"),
    )
    result = subprocess.run([ptxas, "-arch", "sm_90a", "/dev/null"], capture_output=True, text=True)
    assert "not defined for option 'gpu-name'" in result.stderr

    report = run_check(jax, "H100", PATH=ptxas.parent)
    assert report.verdict_and_rules == "fails compiler-too-old"
    assert run_check(jax, "A100", PATH=ptxas.parent).verdict_and_rules == "ok"
    assert (
        run_check(
            jax, "H100", "--gpu", "A100", **report.apply_fix(PATH=ptxas.parent)
        ).verdict_and_rules
        == "ok"
    )


def run_python(environment, code, variables):
    command = isolate_command([environment / "bin/python", "-c", code])
    return subprocess.run(
        command, env=make_shell_variables(variables), capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "name, can_import", [("torch2.5", False), ("torch2.7", True), ("torch2.16", True)]
)
def test_old_nvjitlink_verdict_matches_import_torch(find_installed, name, can_import):
    old_directory = (
        find_installed("nvjitlink13.0", "nvidia/cu13/lib")
        if name == "torch2.16"
        else find_installed("nvjitlink12.1", "nvidia/nvjitlink/lib")
    )
    variables = {"LD_LIBRARY_PATH": old_directory}
    assert (
        run_python(find_installed(name), "import torch", variables).returncode == 0
    ) == can_import

    report = run_check(find_installed(name), "A100", "--package", "torch", **variables)
    assert report.verdict_and_rules == ("ok" if can_import else "fails library-conflict")
    if not can_import:
        assert (
            run_python(
                find_installed(name), "import torch", report.apply_fix(**variables)
            ).returncode
            == 0
        )


@pytest.fixture
def tensorflow_detects_gpu(tmp_path):
    """Runs the real TensorFlow, which lists a GPU only if it has loaded all its libraries."""
    driver = tmp_path / "libcuda.so.1"
    subprocess.run(
        ["cc", "-shared", "-fPIC", REPOSITORY_ROOT / "tests/real/fake_driver.c", "-o", driver],
        check=True,
    )
    (tmp_path / "libnvidia-ml.so.1").symlink_to(driver)

    def detects_gpu(environment, variables):
        path = ":".join(filter(None, [str(tmp_path), str(variables.get("LD_LIBRARY_PATH", ""))]))
        code = "import tensorflow as tf; print(len(tf.config.experimental.list_physical_devices('GPU')))"
        return (
            int(run_python(environment, code, {**variables, "LD_LIBRARY_PATH": path}).stdout) == 1
        )

    return detects_gpu


def test_tensorflow_2_15_with_cuda_11_8_reports_library_missing(
    find_installed, tensorflow_detects_gpu
):
    environment = find_installed("tf2.15-cuda11.8")
    variables = {"LD_LIBRARY_PATH": environment / "lib"}
    assert not tensorflow_detects_gpu(environment, variables)
    assert run_check(environment, "A100", **variables).problem_rules[0] == "library-missing"


def test_tensorflow_2_16_1_reports_library_missing_until_fixed(
    find_installed, tensorflow_detects_gpu
):
    environment = find_installed("tf2.16.1")
    report = run_check(environment, "A100")
    assert not tensorflow_detects_gpu(environment, {})
    assert report.verdict_and_rules == "fails library-missing"
    assert tensorflow_detects_gpu(environment, report.apply_fix())
    assert run_check(environment, "A100", **report.apply_fix()).verdict_and_rules == "ok"


@pytest.mark.parametrize("name", ["tf1.15-cuda10", "tf2.15", "tf2.22", "conda-tf2.14"])
def test_tensorflow_that_detects_gpu_reports_no_library_missing(
    find_installed, tensorflow_detects_gpu, name
):
    assert tensorflow_detects_gpu(find_installed(name), {})
    assert "library-missing" not in run_check(find_installed(name), "V100").problem_rules


def test_conda_tensorflow_without_libdevice_reports_compiler_missing(find_installed):
    report = run_check(find_installed("conda-tf2.14"), "A100")
    assert report.verdict_and_rules == "fails compiler-missing"
    assert "libdevice" in report.first_finding["summary"]


def test_tensorflow_embedded_ptx_on_blackwell_is_evaluated_by_target(find_installed):
    """The PTX targets sm_90a in 2.16, regardless of the entry header, and sm_90 in 2.22."""
    assert (
        run_check(find_installed("tf2.22"), "RTX 5090").verdict_and_rules == "degraded ptx-jit-only"
    )
    assert run_check(find_installed("tf2.16.1"), "RTX 5090").problem_rules[0] == "no-kernel-image"
