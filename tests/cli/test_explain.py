"""`explain` on small synthetic logs."""

import subprocess

import pytest

from builders import write_file
from harness import CUVET, isolate_command, parse_report, run_cuvet, run_explain

CUBLAS_ERROR = "E tensorflow/stream_executor/cuda/cuda_blas.cc:428] failed to run cuBLAS routine: CUBLAS_STATUS_EXECUTION_FAILED"
NO_DEVICE_ERROR = "RuntimeError: No CUDA GPUs are available"
SMI_HEADER = "| NVIDIA-SMI {0}   Driver Version: {0}   CUDA Version: {1} |"
OLD_DRIVER_ERROR = "CUDA error: CUDA driver version is insufficient for CUDA runtime version"
MISSING_LIBRARY_ERROR = "ImportError: {}: cannot open shared object file: No such file or directory"
RUST_PANIC = (
    "thread 'main' panicked at src/main.rs:4:9: called `Result::unwrap()` on an `Err` value: {}"
)
DLOPEN_WARNING = "W dso_loader.cc:64] Could not load dynamic library 'cudart64_110.dll'; dlerror: cudart64_110.dll not found"
UNDEFINED_SYMBOL_ERROR = "ImportError: /env/site-packages/{}: undefined symbol: {}"


@pytest.mark.parametrize(
    "text, rule, is_conclusive",
    [
        # The same error line with different causes.
        (f"{CUBLAS_ERROR}\ntensorflow-gpu 1.15.5 on my 3090", "library-predates-gpu", True),
        (f"{CUBLAS_ERROR}\ntensorflow-gpu 1.15.5 on a V100", "program-bug", False),
        (f"{CUBLAS_ERROR}\n| 15990MiB / 16160MiB |", "out-of-memory", False),
        (f"Assertion `srcIndex < srcSelectDimSize` failed.\n{CUBLAS_ERROR}", "program-bug", True),
        ("nvcc fatal : Unsupported gpu architecture 'compute_89'", "compiler-too-old", True),
        ("nvcc fatal : Unsupported gpu architecture 'compute_60'", "compiler-dropped-arch", True),
        ("nvcc fatal : Unsupported gpu architecture 'compute_70'\nCuda compilation tools, release 8.0, V8.0.61", "compiler-too-old", False),
        (f"{NO_DEVICE_ERROR}\nexport CUDA_VISIBLE_DEVICES=-1", "gpu-hidden", False),
        (f"{NO_DEVICE_ERROR}\ndocker run -it app", "container-no-gpu", False),
        (f"{NO_DEVICE_ERROR}\n#SBATCH --time=1:00:00\nsrun python train.py", "gpu-not-requested", False),
        (f"{NO_DEVICE_ERROR}\nUbuntu on WSL2", "wsl-driver-shadowed", False),
        (f"{NO_DEVICE_ERROR}\nThe container works at first, and this comes after a few hours.", "container-lost-gpu", False),
        (f"{NO_DEVICE_ERROR}\n|  No MIG devices found  |", "mig-no-instance", True),
        # Implied versions.
        (f"{OLD_DRIVER_ERROR}\n{SMI_HEADER.format('470.82.01', '11.4')}\ntorch 2.5.1+cu124", "driver-too-old", True),
        ("Successfully opened dynamic library cudart64_101.dll\nGeForce RTX 3070, and the loss is NaN", "library-predates-gpu", True),
        ("### PyTorch version\n\n2.4.0+cpu\n\n### GPU\n\nRTX 4090", "cpu-only-build", True),
        ("The first step takes 12 minutes on the H100, and then it is fast.", "ptx-jit-only", False),
        ("Check failed: (e == cudaSuccess || e == cudaErrorCudartUnloading) is false: CUDA: out of memory", "out-of-memory", True),
        (f"{CUBLAS_ERROR}\ntensorflow-gpu 1.15.5 on 4xRTX3090", "library-predates-gpu", True),
        ("Starting needs 2-3 minutes on the P100, but only once.", "ptx-jit-only", False),
        ("Compiler: CMAKE_CUDA_COMPILER-NOTFOUND", "compiler-missing", True),
        (f"{DLOPEN_WARNING}\nI have an RTX 3060 and CUDA 10.1", "library-missing", True),
        ("error running 'nvcc -O3 a.cu': [Errno 2] No such file or directory", "compiler-missing", True),
        ("meson.build:1:0: ERROR: Compiler nvcc cannot compile programs.", "host-compiler-unsupported", False),
        ("could not find a binary of kernel add for compute capability 8.9", "no-kernel-image", True),
        ("ERROR: you are using the CPU build, which has no GPU kernels", "cpu-only-build", False),
        ("No GPU found\nCUDA_VISIBLE_DEVICES=2 python train.py", "gpu-hidden", False),
        ("CUDA error: unspecified launch failure\nonly after suspend", "uvm-unavailable", False),
        ("Unsupported gpu architecture 'compute_70'\nCUDA 8.0 on a V100", "compiler-too-old", False),
        (f"{CUBLAS_ERROR}\non an RTX 3080", "library-predates-gpu", False),
        # Error names without the CUDA_ERROR prefix.
        (RUST_PANIC.format("Cuda(NoBinaryForGpu)"), "no-kernel-image", True),
        (RUST_PANIC.format("UnsupportedPtxVersion"), "ptx-too-new", True),
        ("Error: CudaError::SystemNotReady", "fabric-manager-down", True),
        # Numeric error codes in each notation.
        ("CUDA error 222 at kernels.cu:420", "ptx-too-new", True),
        ("cudaGetDeviceCount returned 802", "fabric-manager-down", True),
        ("cuBLAS error 3 at blas.cu:7", "out-of-memory", False),
        ("cudnnConvolutionForward failed with status 6", "gpu-feature-unsupported", False),
        ("Check failed: status == CUBLAS_STATUS_SUCCESS (13 vs. 0)", "program-bug", False),
        ("cuInit failed with error 0x22", "stub-driver", True),
        ("NVRM: Xid (PCI:0000:3b:00): 79, pid=7, GPU has fallen off the bus.", "gpu-hardware-fault", True),
        ("RuntimeError: cublas runtime error : the GPU program failed to execute\nTesla V100", "program-bug", False),
        (f"{OLD_DRIVER_ERROR}\nThe driver on our nodes is 418.87.00. I built from nvidia/cuda:10.2-devel", "driver-too-old", True),
        # Loader errors, classified by the library or symbol name.
        ("Error: /env/lib/libcudnn_ops_train.so.8: symbol _Z7genericv, version libcudnn_ops_infer.so.8 not defined in file", "library-conflict", True),
        ("Unable to load /usr/lib32/libcuda.so.1: wrong ELF class: ELFCLASS32\ncuInit err: 999", "uvm-unavailable", False),
        (MISSING_LIBRARY_ERROR.format("libcudnn.so.9"), "library-missing", True),
        (MISSING_LIBRARY_ERROR.format("libcuda.so.1") + "\nin Docker", "container-no-gpu", False),
        (UNDEFINED_SYMBOL_ERROR.format("flash_attn_2_cuda.so", "_ZN3c104cuda9SetDeviceEi"), "extension-abi-mismatch", True),
        (UNDEFINED_SYMBOL_ERROR.format("libcusparse.so.12", "__nvJitLinkAddData_12_1, version libnvJitLink.so.12"), "library-conflict", True),
        (UNDEFINED_SYMBOL_ERROR.format("libllama.so", "_ZSt28__throw_bad_array_new_lengthv"), "system-runtime-too-old", True),
        (UNDEFINED_SYMBOL_ERROR.format("_C.so", "cuTensorMapEncodeTiled"), "driver-too-old", True),
    ],
)  # fmt: skip
def test_top_ranked_finding_has_expected_rule_and_basis(text, rule, is_conclusive):
    report = run_explain(text)
    assert (report.problem_rules[0], report.first_finding["basis"] != "suspected") == (
        rule,
        is_conclusive,
    )
    if not is_conclusive:
        assert len(report.first_finding["fixes"][0]["commands"]) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN\nKeyError: 'label'",
        "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file",
        MISSING_LIBRARY_ERROR.format("libGL.so.1"),
        DLOPEN_WARNING,
        "No prebuilt binary for compute capability 8.9, building from source",
        "INFO: no cubin for sm_90, compiling",
        "cuDNN status: 1\ncublasGetVersion returned 11\ncudnnGetProperty returned 8",
        "max error 1e-6 using the CPU version as reference, in out/gpu.csv",
        "Each epoch takes 5 minutes on my RTX 3090",
        RUST_PANIC.format("NotFound"),
        "device: Cuda(CudaDevice(DeviceId(1)))",
        UNDEFINED_SYMBOL_ERROR.format("torch/lib/libtorch_cpu.so", "iJIT_NotifyEvent"),
        "#export CUDA_HOME=/usr/local/cuda:$CUDA_HOME\n# export CUDA_VISIBLE_DEVICES=-1",
        # nvidia-smi shows the driver's maximum CUDA version, not the toolkit's, and a later minor
        # version runs on an earlier driver.
        SMI_HEADER.format("535.104.05", "12.2") + "\ntorch 2.7.1+cu126 on an RTX 4090",
        "tensorflow-gpu 1.15.5 works on a GTX 1080 Ti\nFileNotFoundError: data/cuda/train.csv",
    ],
)
def test_log_without_cuda_failure_is_ok(text):
    assert run_explain(text).verdict_and_rules == "ok"


def test_non_cuda_failure_is_reported_as_other_failure():
    report = run_explain("using cuda:0\nValueError: no such column")
    assert report["other_failure"] == {"where": "line 2", "text": "ValueError: no such column"}


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: CUDA error: a kind of trouble not seen before",
        RUST_PANIC.format("Cuda(NotReady)"),
        "",
        "\n\n",
    ],
)
def test_unrecognized_cuda_error_or_empty_log_is_unknown(text):
    assert run_explain(text).verdict_and_rules == "unknown"


def test_missing_dll_gets_windows_fix():
    fix = run_explain("Library cublas64_12.dll is not found").first_finding["fixes"][0]
    assert fix["commands"][0].startswith("where.exe") and "LD_LIBRARY_PATH" not in fix["summary"]


def test_gpu_described_as_working_is_not_evaluated():
    template = CUBLAS_ERROR + "\nTensorFlow 1.14. GPU: {} (works), {} (doesn't work)"
    assert (
        run_explain(template.format("GTX 1080 Ti", "RTX 3090")).problem_rules[0]
        == "library-predates-gpu"
    )
    assert (
        run_explain(template.format("RTX 3090", "GTX 1080 Ti")).problem_rules[0]
        != "library-predates-gpu"
    )


def test_jit_delay_before_cublas_error_reports_library_predates_gpu():
    report = run_explain(
        "2021-03-01 10:00:00.1: I dso_loader.cc:44] Successfully opened dynamic library libcublas.so.10.0\n"
        f"2021-03-01 10:25:00.2: {CUBLAS_ERROR}\non an A100"
    )
    assert report.verdict_and_rules == "fails library-predates-gpu"
    for expected_text in ["25 minutes", "compiling PTX", "wrong numbers", "do not fix it"]:
        assert expected_text in str(report.first_finding)


def test_harmless_message_is_note_alongside_warning():
    report = run_explain(
        "warning: Cuda API error detected: cuModuleLoadFatBinary returned (0xd1)\nexport CUDA_HOME=/opt/cuda:$CUDA_HOME"
    )
    assert (report.verdict_and_rules, report.note_rules) == (
        "degraded bad-environment-variable",
        ["harmless-message"],
    )


def test_repeated_errors_across_ranks_are_deduplicated():
    lines = [
        f"node{r // 100:02}: [rank{r}]: RuntimeError: CUDA unknown error"
        for r in range(300)
        if r != 7
    ]
    report = run_explain("\n".join(lines))
    assert report.problem_rules.count("uvm-unavailable") == 1
    assert {
        "where": "seen",
        "text": "299 times; ranks 0-6 and 8-299; on node00, node01 and node02",
    } in report.first_finding["evidence"]
    assert "seldom applies" in report.first_finding["notes"][0]


def test_gpu_driver_and_machine_flags_supplement_log(machine):
    text = CUBLAS_ERROR + "\ntensorflow-gpu==1.15.5"
    assert run_explain(text, "--gpu", "A100").verdict_and_rules == "fails library-predates-gpu"
    assert (
        run_explain(OLD_DRIVER_ERROR + "\ntorch 2.5.1+cu124", "--driver", "470").verdict_and_rules
        == "fails driver-too-old"
    )
    snapshot = machine.remove("/dev/nvidia-uvm").save_snapshot()
    report = run_explain("CUDA unknown error", "--machine", snapshot)
    assert (report.verdict_and_rules, report.first_finding["basis"]) == (
        "fails uvm-unavailable",
        "observed",
    )


def test_local_machine_is_used_only_with_here_flag(machine, tmp_path):
    log = write_file(tmp_path / "log", NO_DEVICE_ERROR)
    variables = {"CUDA_VISIBLE_DEVICES": "3", "TEST_VISIBLE": ""}
    assert (
        parse_report(
            machine.run_cuvet("explain", log, "--format", "json", **variables)
        ).first_finding["basis"]
        == "suspected"
    )
    report = parse_report(
        machine.run_cuvet("explain", log, "--here", "--format", "json", **variables)
    )
    assert (report.verdict_and_rules, report.first_finding["basis"]) == (
        "fails gpu-hidden",
        "observed",
    )


def test_multiple_files_produce_one_report(tmp_path):
    write_file(tmp_path / "job.err", CUBLAS_ERROR)
    write_file(tmp_path / "pip.txt", "numpy 1.18\ntensorflow-gpu 1.15.5\nRTX 3090")
    report = parse_report(
        run_cuvet("explain", "job.err", "pip.txt", "--format", "json", cwd=tmp_path)
    )
    assert {"job.err:1", "pip.txt:2"} <= {
        item["where"] for item in report.first_finding["evidence"]
    }


@pytest.mark.parametrize(
    "name, expected_text", [("nowhere", "no such file"), (".", "is a directory")]
)
def test_unreadable_log_exits_2(name, expected_text):
    result = run_cuvet("explain", name)
    assert result.returncode == 2 and expected_text in result.stderr


def test_log_excerpts_are_escaped_and_redacted():
    text = f"\x1b]0;title\x07\x9b{NO_DEVICE_ERROR} https://me:hunter2@example.org/x \x07"
    output = subprocess.run(
        isolate_command([CUVET, "explain"]), input=text.encode(), capture_output=True
    ).stdout
    assert b"example.org" in output
    assert not any(part in output for part in [b"\x1b", b"\x07", b"\xc2\x9b", b"hunter2"])


@pytest.mark.parametrize("context", ["in a Singularity container", "in Docker", "on my desktop"])
def test_fix_commands_do_not_purge_host_driver(context):
    report = run_explain(
        f"Failed to initialize NVML: Driver/library version mismatch\nIt runs {context}."
    )
    assert report.verdict_and_rules == "fails driver-version-mismatch"
    for fix in report.first_finding["fixes"]:
        for command in fix["commands"]:
            assert "purge" not in command or command.startswith("RUN ")
            assert "sudo" not in command or fix["needs_root"]


def test_sudo_diagnostic_command_sets_needs_root():
    fixes = [
        fix for f in run_explain("CUDA error: unknown error")["findings"] for fix in f["fixes"]
    ]
    fixes += [fix for f in run_explain("No devices were found")["findings"] for fix in f["fixes"]]
    with_sudo = [fix for fix in fixes if "sudo dmesg" in " ".join(fix["commands"])]
    assert with_sudo and all(fix["needs_root"] for fix in with_sudo)
