import shutil

import pytest

from builders import (
    TURING_TO_HOPPER,
    build_compiler,
    build_cudnn,
    build_elf,
    make_fatbin,
    write_file,
)
from harness import run_check


def test_shadowed_ptxas_reports_compiler_too_old(venv, tmp_path):
    venv.install_jax("0.4.23")
    path = build_compiler(tmp_path / "cuda-11.8/bin/ptxas", "11.8").parent
    report = run_check(venv, "H100", PATH=path)
    assert report.verdict_and_rules == "fails compiler-too-old"
    assert run_check(venv, "A100", PATH=path).verdict_and_rules == "ok"
    assert run_check(venv, "H100", **report.apply_fix(PATH=path)).verdict_and_rules == "ok"


def test_newer_jax_prefers_bundled_ptxas(venv, tmp_path):
    venv.install_jax("0.4.28")
    path = build_compiler(tmp_path / "cuda-11.8/bin/ptxas", "11.8").parent
    assert run_check(venv, "H100", PATH=path).verdict_and_rules == "ok"


def test_newer_jax_with_old_bundled_ptxas_reports_compiler_too_old(venv, tmp_path):
    venv.install_jax("0.4.28").install_toolkit_wheel("11.8")
    assert "nvidia-cuda-nvcc-cu12" in run_check(venv, "H100").fix_commands
    path = build_compiler(tmp_path / "cuda-12/bin/ptxas", "12.4").parent
    report = run_check(venv, "H100", PATH=path)
    assert report.verdict_and_rules == "fails compiler-too-old"
    assert "nvidia-cuda-nvcc-cu12" in report.fix_commands
    # From JAX 0.4.35, CUDA_ROOT selects another toolkit.
    shutil.rmtree(next(venv.site_packages.glob("jaxlib-*")))
    shutil.rmtree(next(venv.site_packages.glob("jax_cuda12*")))
    venv.install_jax("0.4.38").install_toolkit_wheel("11.8")
    report = run_check(venv, "H100", PATH=path)
    commands = [
        fix["commands"]
        for f in report["findings"]
        if f["rule"] == "compiler-too-old"
        for fix in f["fixes"]
    ]
    assert commands == [[f"export CUDA_ROOT={path.parent}"]]


def test_ptxas_newer_than_driver_reports_driver_too_old(venv, tmp_path):
    path = build_compiler(tmp_path / "bin/ptxas", "13.0").parent
    report = run_check(venv.install_jax(), "A100", "--driver", "535", PATH=path)
    assert report.verdict_and_rules == "fails driver-too-old"
    assert (
        run_check(venv, "A100", "--driver", "535", **report.apply_fix(PATH=path)).verdict_and_rules
        == "ok"
    )


def test_unreadable_ptxas_version_is_unknown(venv, tmp_path):
    write_file(tmp_path / "bin/ptxas", "#!/bin/sh\n").chmod(0o755)
    assert (
        run_check(venv.install_jax(), "A100", PATH=tmp_path / "bin").verdict_and_rules == "unknown"
    )


def test_jax_without_plugin_reports_cpu_only_build(venv):
    report = run_check(venv.install_jaxlib("0.6.2"), "A100")
    assert report.verdict_and_rules == "fails cpu-only-build"
    assert "jax[cuda12]==0.6.2" in report.fix_commands


def test_jax_plugin_version_mismatch_reports_abi_mismatch(venv):
    assert (
        run_check(venv.install_jax("0.4.28", "0.4.26"), "A100").verdict_and_rules
        == "degraded extension-abi-mismatch"
    )


def test_tensorflow_1_on_ampere_reports_library_predates_gpu(conda):
    code = "sm_61 sm_70 compute_70"
    conda.install_tensorflow("1.15.5", "10.0", 7, code, module="tensorflow_core")
    for name in ["cudart", "cublas", "cufft", "curand", "cusolver", "cusparse"]:
        build_elf(conda.prefix / f"lib/lib{name}.so.10.0", code=b"" if name == "cudart" else code)
    build_elf(conda.prefix / "lib/libcudnn.so.7", code=code)
    assert run_check(conda, "3090").verdict_and_rules == "fails library-predates-gpu"
    assert run_check(conda, "1080ti").verdict_and_rules == "ok"


def test_cuda_12_tensorflow_with_cuda_11_reports_library_missing(venv, tmp_path):
    venv.install_tensorflow("2.15.1", "12.2", 8, TURING_TO_HOPPER).install_toolkit_wheel()
    old = build_elf(tmp_path / "cuda-11.8/libcudart.so.11.0")
    report = run_check(venv, "A100", LD_LIBRARY_PATH=old.parent)
    assert report.verdict_and_rules == "fails library-missing"
    assert "nvidia-cuda-runtime-cu12" in report.fix_commands


def install_tensorflow_with_wheels(environment, wheels_in_runpath=True):
    runpath = environment.install_nvidia_wheels(cudnn_version="8.9.7").format(up="..")
    link_options = {"runpath": runpath if wheels_in_runpath else "$ORIGIN"}
    return environment.install_tensorflow("2.16.1", "12.3", 8, TURING_TO_HOPPER, **link_options)


def test_tensorflow_without_wheels_in_runpath_reports_library_missing(venv):
    install_tensorflow_with_wheels(venv, wheels_in_runpath=False).install_toolkit_wheel()
    report = run_check(venv, "A100")
    assert report.verdict_and_rules == "fails library-missing"
    assert run_check(venv, "A100", **report.apply_fix()).verdict_and_rules == "ok"


def test_libdevice_outside_xla_search_path_reports_compiler_missing(conda):
    install_tensorflow_with_wheels(conda)
    build_compiler(conda.prefix / "bin/ptxas", "12.3")
    write_file(conda.prefix / "lib/libdevice.10.bc", "BC")
    report = run_check(conda, "A100", PATH="/usr/bin:/bin")
    assert report.verdict_and_rules == "fails compiler-missing"
    assert (
        run_check(conda, "A100", **report.apply_fix(PATH="/usr/bin:/bin")).verdict_and_rules == "ok"
    )


def test_healthy_torch_has_no_findings(venv):
    report = run_check(venv.install_torch(), "4090", "--driver", "535")
    assert (report.verdict_and_rules, report["findings"], report["unchecked"]) == ("ok", [], [])


def test_torch_on_newer_gpu_suggests_matching_index(venv):
    report = run_check(venv.install_torch("2.7.1", cuda="12.6"), "5090")
    assert report.verdict_and_rules == "fails no-kernel-image"
    assert report.fix_commands.endswith(
        "torch==2.7.1 --index-url https://download.pytorch.org/whl/cu128"
    )


@pytest.mark.parametrize(
    "version, expected", [("2.5.1", "fails library-conflict"), ("2.6.0", "ok")]
)
def test_old_nvjitlink_on_library_path_conflicts_before_torch_2_6(
    venv, tmp_path, version, expected
):
    old = build_elf(tmp_path / "cuda/libnvJitLink.so.12", exports=["__nvJitLinkCreate_12_1"])
    assert (
        run_check(venv.install_torch(version), "A100", LD_LIBRARY_PATH=old.parent).verdict_and_rules
        == expected
    )


def test_older_or_incomplete_cudnn_on_library_path_reports_conflict(venv, tmp_path):
    venv.install_torch(cudnn_version="9.5.1")
    venv.write_dist_info("torch", "2.5.1", "torch", requires=["nvidia-cudnn-cu12==9.5.1.17"])
    build_cudnn(tmp_path / "old", "9.1.0")
    build_cudnn(tmp_path / "new", "9.8.0")
    report = run_check(venv, "A100", LD_LIBRARY_PATH=tmp_path / "old")
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails library-conflict",
        "unset LD_LIBRARY_PATH",
    )
    assert run_check(venv, "A100", LD_LIBRARY_PATH=tmp_path / "new").verdict_and_rules == "ok"

    (tmp_path / "new/libcudnn_cnn.so.9").unlink()
    assert (
        run_check(venv, "A100", LD_LIBRARY_PATH=tmp_path / "new").verdict_and_rules
        == "fails library-conflict"
    )


def test_cudnn_without_gpu_support_suggests_downgrade(venv):
    venv.install_torch(code="sm_70 sm_80", cudnn_version="9.11.0")
    build_elf(venv.site_packages / "nvidia/cublas/lib/libcublas.so.12", code="sm_70 sm_80")
    report = run_check(venv, "V100")
    assert report.verdict_and_rules == "fails no-kernel-image"
    assert "nvidia-cudnn-cu12<9.11" in report.fix_commands


def test_unsupported_optional_library_is_note(venv):
    venv.install_torch(
        needs=[build_elf(venv.site_packages / "torch/lib/libcusparseLt.so.0", code="sm_80")]
    )
    report = run_check(venv, "T4")
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["gpu-feature-unsupported"])


def test_cpu_torch_reports_cpu_only_build(venv):
    assert (
        run_check(venv.install_torch(cuda=None), "A100").verdict_and_rules == "fails cpu-only-build"
    )
    assert run_check(venv, None).verdict_and_rules == "fails cpu-only-build"


def install_triton(environment):
    build_elf(environment.site_packages / "triton/_C/libtriton.so")
    build_compiler(environment.site_packages / "triton/backends/nvidia/bin/ptxas", "11.8")
    environment.write_dist_info("triton", "3.1.0", "triton")


def install_extension(environment, name, file, requires=(), **elf_options):
    elf_options = {"code": TURING_TO_HOPPER, "needs": ["libtorch_cpu.so"], **elf_options}
    build_elf(environment.site_packages / file, **elf_options)
    environment.write_dist_info(name, "2.0.0", name.replace("-", "_"), file, requires=requires)


def test_triton_is_optional_for_torch_and_required_by_vllm(venv):
    install_triton(venv.install_torch())
    report = run_check(venv, "H100")
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["compiler-too-old"])
    assert (
        run_check(venv, "H100", "--package", "triton").verdict_and_rules == "fails compiler-too-old"
    )
    install_extension(venv, "vllm", "vllm/_C.abi3.so")
    assert run_check(venv, "H100").verdict_and_rules == "fails compiler-too-old"


@pytest.mark.parametrize(
    "name, file", [("flash-attn", "flash_attn_2_cuda.abi3.so"), ("my-kernels", "my_kernels/_C.so")]
)
def test_catalogued_and_uncatalogued_extensions_are_evaluated(venv, name, file):
    venv.install_torch()
    install_extension(venv, name, file, imports=["_ZN3c104dataEv"])
    assert run_check(venv, "A100").verdict_and_rules == "ok"
    install_extension(venv, name, file, imports=["_ZN3c104goneEv"])
    assert run_check(venv, "A100").verdict_and_rules == "fails extension-abi-mismatch"
    assert (
        run_check(venv.site_packages / file, "A100").verdict_and_rules
        == "fails extension-abi-mismatch"
    )
    assert run_check(venv, "A100", "--package", "torch").verdict_and_rules == "ok"
    install_extension(venv, name, file, needs=["libtorch_cpu.so", "libcudart.so.11.0"])
    assert run_check(venv, "A100").verdict_and_rules == "fails extension-abi-mismatch"
    install_extension(venv, name, file, code="sm_80")
    report = run_check(venv, "H100")
    assert report.verdict_and_rules == "fails no-kernel-image"
    assert report.fix_commands.startswith("TORCH_CUDA_ARCH_LIST=9.0 ")


def test_extension_pinned_to_other_torch_reports_abi_mismatch(venv):
    install_extension(
        venv.install_torch(), "torchvision", "torchvision/_C.so", requires=["torch (==2.4.1)"]
    )
    assert run_check(venv, "A100").verdict_and_rules == "degraded extension-abi-mismatch"


def test_arch_specific_library_in_uncatalogued_package_is_optional(venv):
    build_elf(venv.site_packages / "fast/_common.so", code=TURING_TO_HOPPER)
    build_elf(venv.site_packages / "fast/_hopper.so", code="sm_90a")
    venv.write_dist_info("fast", "1.0", "fast")
    assert run_check(venv, "A100").verdict_and_rules == "ok"
    assert run_check(venv, "V100").verdict_and_rules == "fails no-kernel-image"


def test_transitive_framework_dependency_is_not_root(venv):
    install_extension(venv.install_torch(), "vllm", "vllm/_C.abi3.so", requires=["ray[cgraph]>=2"])
    venv.write_dist_info("ray", "2.0", requires=['helper; extra == "cgraph"'])
    install_extension(venv, "helper", "helper/_C.so", code="sm_90a")
    assert run_check(venv, "A100").verdict_and_rules == "ok"
    assert (
        run_check(venv, "A100", "--package", "helper").verdict_and_rules == "fails no-kernel-image"
    )


def test_bitsandbytes_without_matching_cuda_build_reports_abi_mismatch(venv):
    venv.install_torch()
    for digits in [118, 121]:
        build_elf(
            venv.site_packages / f"bitsandbytes/libbitsandbytes_cuda{digits}.so", code="sm_80"
        )
    venv.write_dist_info("bitsandbytes", "0.43.0", "bitsandbytes")
    report = run_check(venv, "A100")
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails extension-abi-mismatch",
        "export BNB_CUDA_VERSION=121",
    )


def install_onnxruntime(environment, name):
    capi = environment.site_packages / "onnxruntime/capi"
    build_elf(capi / "onnxruntime_pybind11_state.so", sections={".blob": name.encode() * 999})
    provider = capi / "libonnxruntime_providers_cuda.so"
    if name.endswith("gpu"):
        build_elf(provider, code=TURING_TO_HOPPER, needs=["libcublas.so.12"])
    environment.write_dist_info(name, "1.22.0", "onnxruntime")


def test_onnxruntime_requires_cuda_libraries(venv):
    install_onnxruntime(venv, "onnxruntime-gpu")
    assert run_check(venv, "A100").verdict_and_rules == "fails library-missing"
    venv.install_nvidia_wheels()
    report = run_check(venv, "A100")
    assert report.verdict_and_rules == "ok"
    assert "preload_dlls" in report.first_finding["summary"]


def test_cpu_onnxruntime_overwriting_gpu_build_reports_cpu_only_build(venv):
    venv.install_nvidia_wheels()
    install_onnxruntime(venv, "onnxruntime-gpu")
    install_onnxruntime(venv, "onnxruntime")
    assert run_check(venv, "A100").verdict_and_rules == "fails cpu-only-build"


def test_cpu_onnxruntime_as_dependency_is_note(venv):
    install_onnxruntime(venv.install_torch(), "onnxruntime")
    venv.write_dist_info("faster-whisper", "1.0", requires=["onnxruntime<2"])
    report = run_check(venv, "A100")
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["cpu-only-build"])


def test_cupy_requires_nvrtc_that_supports_gpu(venv):
    build_elf(venv.site_packages / "cupy/_core/core.abi3.so")
    venv.write_dist_info("cupy-cuda13x", "14.0.0", "cupy")
    assert run_check(venv, "A100").verdict_and_rules == "fails library-missing"
    build_compiler(venv.site_packages / "nvidia/cu13/lib/libnvrtc.so.13", "13.0", kind="library")
    assert run_check(venv, "A100").verdict_and_rules == "ok"
    assert run_check(venv, "V100").verdict_and_rules == "fails compiler-dropped-arch"


def test_numba_with_nvvm_newer_than_driver_reports_ptx_too_new(venv, tmp_path):
    venv.write_dist_info("numba", "0.60.0", "numba")
    assert run_check(venv, "A100").verdict_and_rules == "unknown"
    build_compiler(tmp_path / "cuda/nvvm/lib64/libnvvm.so.4", "12.4", kind="library")
    write_file(tmp_path / "cuda/nvvm/libdevice/libdevice.10.bc", "BC")
    variables = {"CUDA_HOME": tmp_path / "cuda"}
    assert run_check(venv, "A100", "--driver", "550", **variables).verdict_and_rules == "ok"
    assert (
        run_check(venv, "A100", "--driver", "535", **variables).verdict_and_rules
        == "fails ptx-too-new"
    )


def test_ctranslate2_requires_cublas_on_search_path(venv):
    library = build_elf(
        venv.site_packages / "ctranslate2.libs/libctranslate2-1a2b3c4d.so.4.6.3", code="sm_80"
    )
    build_elf(
        venv.site_packages / "ctranslate2/_ext.abi3.so",
        needs=[library],
        rpath="$ORIGIN/../ctranslate2.libs",
    )
    venv.write_dist_info("ctranslate2", "4.6.3", "ctranslate2")
    venv.install_nvidia_wheels()
    assert run_check(venv, "A100").verdict_and_rules == "fails library-missing"
    shutil.rmtree(venv.site_packages / "nvidia")
    assert run_check(venv.install_torch(), "A100").verdict_and_rules == "ok"


def test_tensorrt_verdict_follows_documented_architecture_range(venv):
    library = build_elf(venv.site_packages / "tensorrt_libs/libnvinfer.so.10")
    build_elf(venv.site_packages / "tensorrt_bindings/tensorrt.so", needs=[library])
    venv.write_dist_info("tensorrt-cu12-libs", "10.7.0", "tensorrt_libs")
    venv.write_dist_info("tensorrt-cu12-bindings", "10.7.0", "tensorrt_bindings")
    assert run_check(venv, "A100").verdict_and_rules == "ok"
    assert run_check(venv, "V100").verdict_and_rules == "fails no-kernel-image"
    assert run_check(venv, "5090").verdict_and_rules == "fails library-predates-gpu"


def test_standalone_nvidia_library_is_root(venv):
    build_elf(
        venv.site_packages / "nvidia/cublas/lib/libcublas.so.11",
        code=make_fatbin("sm_80 compute_80") + make_fatbin("sm_80"),
    )
    venv.write_dist_info("nvidia-cublas-cu11", "11.4.1", "nvidia/cublas")
    assert run_check(venv, "3090").verdict_and_rules == "ok"
    assert run_check(venv, "H100").verdict_and_rules == "fails library-predates-gpu"


def test_old_jax_on_blackwell_reports_compiler_too_old_with_new_ptxas(venv):
    venv.install_jax("0.4.28").install_toolkit_wheel("12.9")
    plugin = venv.site_packages / "jax_plugins/xla_cuda12/xla_cuda_plugin.so"
    build_elf(
        plugin,
        code="sm_90 compute_90",
        rpath=venv.install_nvidia_wheels("sm_90 sm_120", "8.9.7").format(up="../.."),
    )
    assert run_check(venv, "5090").problem_rules[0] == "compiler-too-old"


def test_old_bitsandbytes_selects_nocublaslt_build_on_older_gpu(venv):
    venv.install_torch()
    build_elf(venv.site_packages / "bitsandbytes/libbitsandbytes_cuda124.so", code="sm_80")
    build_elf(
        venv.site_packages / "bitsandbytes/libbitsandbytes_cuda124_nocublaslt.so",
        code="sm_75 sm_80",
    )
    venv.write_dist_info("bitsandbytes", "0.41.1", "bitsandbytes")
    assert run_check(venv, "T4").verdict_and_rules == "ok"


def test_missing_and_outdated_libraries_report_both_rules(venv):
    venv.install_tensorflow("1.15.5", "10.0", 7, "sm_70 compute_70", module="tensorflow_core")
    assert run_check(venv, "3090").verdict_and_rules == "fails library-predates-gpu library-missing"
    assert run_check(venv, "V100").verdict_and_rules == "fails library-missing"


def test_cuda_11x_build_uses_latest_cuda_11_sonames(venv):
    build_elf(venv.site_packages / "cupy/_core/core.abi3.so")
    venv.write_dist_info("cupy-cuda11x", "13.0.0", "cupy")
    assert "libnvrtc.so.11.2" in run_check(venv, "A100").first_finding["summary"]


def test_missing_cudnn_fix_pins_major_version(venv):
    shutil.rmtree(venv.install_jax("0.4.23").site_packages / "nvidia/cudnn")
    venv.write_dist_info(
        "jaxlib", "0.4.23", "jaxlib", requires=["nvidia-cudnn-cu12 >=8.9 ; extra == 'x'"]
    )
    assert "'nvidia-cudnn-cu12>=8.9,==8.*'" in run_check(venv, "A100").fix_commands


def test_jax_bundled_toolkit_overrides_xla_flags(venv, tmp_path):
    old = build_compiler(tmp_path / "old/bin/ptxas", "11.8").parent.parent
    variables = {"XLA_FLAGS": f"--xla_gpu_cuda_data_dir={old}"}
    assert run_check(venv.install_jax("0.4.28"), "H100", **variables).verdict_and_rules == "ok"
    shutil.rmtree(venv.site_packages / "nvidia/cuda_nvcc")
    assert "compiler-too-old" in run_check(venv, "H100", **variables).problem_rules


def test_cpu_onnxruntime_with_gpu_framework_is_note(venv):
    build_elf(venv.site_packages / "onnxruntime/capi/onnxruntime_pybind11_state.so")
    venv.write_dist_info("onnxruntime", "1.20.1", "onnxruntime")
    assert run_check(venv, "A100").verdict_and_rules == "fails cpu-only-build"
    report = run_check(venv.install_torch(), "A100")
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["cpu-only-build"])
