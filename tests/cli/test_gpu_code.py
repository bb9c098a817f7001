import pytest

from builders import FIXTURES, build_cudnn, build_elf, make_fatbin
from harness import run_check


@pytest.fixture
def build_app(tmp_path):
    return lambda code, runtime="12.4": build_elf(
        tmp_path / "app", code=code, runtime=runtime, kind="program"
    )


@pytest.mark.parametrize(
    "code, gpu, expected",
    [
        ("sm_86", "4090", "ok"),
        ("sm_86", "A100", "fails no-kernel-image"),
        ("sm_75", "A100", "fails no-kernel-image"),
        ("sm_75 compute_75", "A100", "degraded ptx-jit-only"),
        ("sm_90a compute_90a", "B200", "fails no-kernel-image"),
        ("sm_100f", "B300", "ok"),
        ("sm_80", "Orin", "fails no-kernel-image"),
    ],
)
def test_single_module_verdict_follows_compatibility_rules(build_app, code, gpu, expected):
    assert run_check(build_app(code), gpu).verdict_and_rules == expected


def test_minority_of_native_modules_does_not_set_verdict(build_app):
    assert (
        run_check(
            build_app(make_fatbin("sm_70") * 9 + make_fatbin("sm_70 sm_80")), "A100"
        ).verdict_and_rules
        == "fails no-kernel-image"
    )
    assert (
        run_check(
            build_app(make_fatbin("compute_70") * 9 + make_fatbin("sm_80")), "A100"
        ).verdict_and_rules
        == "degraded ptx-jit-only"
    )


def test_arch_specific_modules_produce_no_finding(build_app):
    code = make_fatbin("sm_75 sm_80 sm_90") * 4 + make_fatbin("sm_90a") * 20 + make_fatbin("sm_75")
    assert run_check(build_app(code), "A100")["findings"] == []
    assert (
        run_check(
            build_app(make_fatbin("sm_70") + make_fatbin("sm_80") + make_fatbin("sm_90")), "H100"
        ).verdict_and_rules
        == "ok"
    )


def test_one_unsupported_module_is_note(build_app):
    report = run_check(build_app(make_fatbin("sm_80") * 5 + make_fatbin("sm_52")), "A100")
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["gpu-feature-unsupported"])


def test_kernelless_modules_do_not_affect_verdict(build_app):
    path = build_app((FIXTURES / "no_kernel.fatbin").read_bytes() * 3 + make_fatbin("sm_80"))
    assert run_check(path, "A100").verdict_and_rules == "ok"
    assert run_check(path, "T4").verdict_and_rules == "fails no-kernel-image"


def test_relocatable_fatbin_is_not_loadable(tmp_path):
    path = build_elf(
        tmp_path / "libk.so", code="sm_75", sections={"__nv_relfatbin": make_fatbin("sm_80")}
    )
    assert run_check(path, "A100").verdict_and_rules == "fails no-kernel-image"


def test_lto_only_code_is_unknown():
    assert run_check(FIXTURES / "lto.fatbin", "A100").verdict_and_rules == "unknown"


def test_jit_finding_reports_ptx_size_and_cache_size(build_app):
    path = build_app(make_fatbin("compute_70", size=300 << 20))
    report = run_check(path, "A100")
    assert "300 MiB" in report.first_finding["summary"]
    assert report.first_finding["fixes"][-1]["commands"] == [f"export CUDA_CACHE_MAXSIZE={1 << 30}"]
    assert len(run_check(path, "A100", CUDA_CACHE_MAXSIZE=1 << 31).first_finding["fixes"]) == 1


def test_jit_variables_exclude_images(build_app):
    report = run_check(build_app("sm_80 compute_90"), "A100", CUDA_FORCE_PTX_JIT=1)
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails no-kernel-image",
        "unset CUDA_FORCE_PTX_JIT",
    )
    assert (
        run_check(build_app("compute_80"), "A100", CUDA_DISABLE_PTX_JIT=1).verdict_and_rules
        == "fails no-kernel-image"
    )


@pytest.mark.parametrize(
    "runtime, gpu, driver, expected",
    [
        ("12.6", "A100", "535", "ok"),
        ("12.6", "A100", "12.2", "ok"),
        ("12.6", "A100", "470.57.02", "fails driver-too-old"),
        ("11.8", "A100", "450.80.02", "ok"),
        ("11.8", "A100", "450.51", "fails driver-too-old"),
        ("10.2", "V100", "418.39", "fails driver-too-old"),
        ("11.8", "4090", "470", "fails driver-too-old"),
        ("11.8", "V100", "590", "fails driver-missing"),
        ("20.0", "A100", "580", "fails driver-too-old"),
        ("20.0", "A100", "990", "unknown"),
    ],
)
def test_driver_verdict_follows_runtime_and_gpu_requirements(
    build_app, runtime, gpu, driver, expected
):
    assert (
        run_check(build_app("sm_70 sm_80", runtime), gpu, "--driver", driver).verdict_and_rules
        == expected
    )


def test_unspecified_driver_reports_lowest_driver(build_app):
    report = run_check(build_app("sm_80", "20.0"), "A100")
    assert report.verdict_and_rules == "ok"
    assert run_check(build_app("sm_80", "12.6"), "A100")["machines"][0]["lowest_driver"] == "525"


def test_ptx_too_new_applies_only_without_compatible_cubin(build_app):
    path = build_app(make_fatbin("sm_80 compute_80", isa=(8, 5)))
    assert run_check(path, "A100", "--driver", "535").verdict_and_rules == "ok"
    assert run_check(path, "H100", "--driver", "535").verdict_and_rules == "fails ptx-too-new"
    assert run_check(path, "H100", "--driver", "560").verdict_and_rules == "degraded ptx-jit-only"


def test_zstd_requirement_applies_only_to_selected_image(build_app):
    compressed, uncompressed = make_fatbin("sm_90", zstd=True), make_fatbin("sm_80")
    size = (len(compressed) + len(uncompressed) - 32).to_bytes(8, "little")
    path = build_app(uncompressed[:8] + size + uncompressed[16:] + compressed[16:])
    assert run_check(path, "A100", "--driver", "525").verdict_and_rules == "ok"
    assert run_check(path, "H100", "--driver", "525").verdict_and_rules == "fails ptx-too-new"


def build_old_toolkit(directory):
    build_elf(
        directory / "libcublas.so.10.0",
        code=make_fatbin("sm_61 sm_70 sm_75 compute_70") + make_fatbin("sm_70"),
    )
    build_elf(
        directory / "libcudnn.so.7", code="sm_61 sm_70 compute_70", needs=["libcublas.so.10.0"]
    )
    build_elf(directory / "libcurand.so.10.0", code="sm_61 sm_70 compute_70")
    return directory


def test_old_toolkit_libraries_produce_one_finding(tmp_path):
    report = run_check(build_old_toolkit(tmp_path), "A100", "--gpu", "3090", "--gpu", "V100")
    assert report.verdict_and_rules == "fails library-predates-gpu"
    assert report.first_finding["summary"].startswith("cuBLAS 10.0")
    assert report.first_finding["machines"] == ["A100", "3090"]
    assert [m["verdict"] for m in report["machines"]] == ["fails", "fails", "ok"]


def test_dropped_architecture_reports_no_kernel_image(tmp_path):
    assert (
        run_check(build_old_toolkit(tmp_path), "K80").verdict_and_rules == "fails no-kernel-image"
    )


def test_residual_modules_for_dropped_architecture_report_no_kernel_image(tmp_path):
    path = build_elf(
        tmp_path / "libcusparse.so.12",
        code=make_fatbin("sm_75") * 9 + make_fatbin("sm_70"),
        runtime="13.0",
    )
    assert run_check(path, "V100").verdict_and_rules == "fails no-kernel-image"


def test_one_supported_cuda_variant_is_ok(tmp_path):
    build_elf(tmp_path / "cuda_v12/libggml.so", code="sm_61 sm_80")
    build_elf(tmp_path / "cuda_v13/libggml.so", code="sm_80 sm_120")
    assert run_check(tmp_path, "1080ti", "--gpu", "5090").verdict_and_rules == "ok"
    assert run_check(tmp_path, "V100").verdict_and_rules == "fails no-kernel-image"


def test_program_directory_ignores_unloaded_libraries(tmp_path):
    build_old_toolkit(tmp_path / "unused")
    build_elf(tmp_path / "app", code="sm_80", kind="program")
    assert run_check(tmp_path, "A100").verdict_and_rules == "ok"


def test_ptx_target_directive_overrides_entry_header(tmp_path):
    text = b".version 8.5\n.target sm_90a\n".ljust(64)
    path = build_elf(
        tmp_path / "libk.so", sections={".blob": make_fatbin("compute_90")[:-64] + text}
    )
    assert run_check(path, "H100").verdict_and_rules == "degraded ptx-jit-only"
    assert run_check(path, "5090").verdict_and_rules == "fails no-kernel-image"


@pytest.mark.parametrize(
    "version, runtime, expected",
    [
        ("9.1.0", "12.4", "degraded ptx-jit-only"),
        ("9.1.0", "11.8", "fails library-predates-gpu"),
        ("8.9.7", "12.2", "fails library-predates-gpu"),
    ],
)
def test_cudnn_forward_compatibility_depends_on_version_and_runtime(
    tmp_path, version, runtime, expected
):
    build_cudnn(tmp_path, version, "sm_90 compute_90", runtime)
    assert run_check(tmp_path, "5090").verdict_and_rules == expected
