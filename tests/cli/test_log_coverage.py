"""`explain` says `ok` only for text that it has read, and that shows no unexplained failure."""

import bz2
import gzip
import io
import lzma
import random
import re
import subprocess
import zipfile

import pytest

from archives import make_tar
from builders import FIXTURES, write_file
from harness import run_explain

ERROR = b"RuntimeError: CUDA error: device-side assert triggered\n"
STEPS = "".join(f"step {index} on cuda:0 | loss 0.{index} | GPU 71%\n" for index in range(22000))

UNATTRIBUTED_FAILURES = [
    "RuntimeError: cutlassB: no kernel found to launch!",
    "ValueError: the Triton backend needs a newer card",
    "GPUassert: invalid pitch argument stencil.cu 17",
    "solver[77]: segfault at 8 ip 00007f error 4 in libcuda.so.550.54.14[7f00+1000]",
    "terminate called after throwing an instance of 'thrust::system::system_error'",
    "nvidia-container-cli: ldcache error: process failed",
    "load_tensors: offloaded 0/33 layers to GPU",
    "node1:7:9 [0] transport/net_ib.cc:12 NCCL WARN NET/IB : Got completion with status=12",
    "[rank1]:[E602 11:17:52.55 ProcessGroupNCCL.cpp:17] [Rank 1] Received a dump signal",
    "node1:7:9 [0] include/socket.h:403 NCCL WARN Connect to 10.0.0.2<4000> failed : No route to host",
    "Cannot load nvEncodeAPI64.dll",
    "The job hangs with both GPUs at 100%",
    "RuntimeError: something went wrong",
    "Segmentation fault (core dumped)",
    "subprocess.CalledProcessError: Command 'train' returned non-zero exit status 1.",
]
NON_CUDA_FAILURES = [
    "FileNotFoundError: [Errno 2] No such file or directory: 'data/train.csv'",
    "KeyError: 'label'",
    "RuntimeError: mat1 and mat2 shapes cannot be multiplied (8x16 and 32x4)",
    "OSError: [Errno 28] No space left on device",
]
HEALTHY_LINES = [
    "max error 1e-6 on GPU data",
    "Max error: 0.000000",
    "CUDA compiler flags: -O3 -Xptxas=-Werror",
    "GPU 0: 0 errors",
    "WARNING 06-25 [import_utils.py:408] ImportError: libnvrtc.so.13: cannot open shared object file",
    "mean_error tensor(8.13, device='cuda:5')",
    "Correctable Error : 0",
    "INFO If an out-of-memory error occurs during cudagraph capture, use eager mode",
    "using GPU 0 to perform barrier. This can potentially cause a hang",
    "GPU available: True, used: True",
]


@pytest.mark.parametrize("line", UNATTRIBUTED_FAILURES)
def test_unattributed_failure_is_not_ok(line):
    assert run_explain(line)["verdict"] in ["unknown", "fails"]


@pytest.mark.parametrize("line", NON_CUDA_FAILURES)
def test_non_cuda_exception_is_reported_as_other_failure(line):
    report = run_explain(f"Using device cuda:0\n{line}\n{UNATTRIBUTED_FAILURES[-1]}\n")
    assert report.verdict_and_rules == "ok" and report["other_failure"]["text"] == line
    assert run_explain(f"{line}\nSegmentation fault\n").verdict_and_rules == "unknown"


@pytest.mark.parametrize("line", HEALTHY_LINES)
def test_healthy_line_is_ok(line):
    report = run_explain(line)
    assert report.verdict_and_rules == "ok" and report["other_failure"] is None


@pytest.mark.parametrize("package, verdict", [("triton", "unknown"), ("pandas", "ok")])
def test_innermost_frame_determines_gpu_attribution(package, verdict):
    text = f'  File "/env/{package}/driver.py", line 3, in load\n    return table[key]\nKeyError: 120\n'
    assert (
        run_explain('  File "/env/torch/cuda/amp.py", line 9, in run\n' + text).verdict_and_rules
        == verdict
    )


def add_colour(line):
    return re.sub(r"(\w+)", "\x1b[1;31m\\1\x1b[0m", line)


def list_example_lines():
    rows = (FIXTURES / "symptom_lines.tsv").read_text().splitlines()
    symptoms = [row.split("\t")[-1] for row in rows if "\t" in row]
    return [
        *UNATTRIBUTED_FAILURES,
        *HEALTHY_LINES,
        "Num GPUs Available: 0",
        *random.Random(1).sample(symptoms, 24),
    ]


@pytest.mark.parametrize("line", list_example_lines())
def test_verdict_is_independent_of_line_position(tmp_path, line):
    expected = run_explain(line)["verdict"]
    for variant in [line, add_colour(line)]:
        text = f"{STEPS}{variant}\n{STEPS}"
        assert run_explain(text)["verdict"] == expected
        assert run_explain("", write_file(tmp_path / "job.log", text))["verdict"] == expected


def make_zip(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


COMPRESSORS = {
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zstd": lambda data: subprocess.check_output(["zstd"], input=data),
    "zip": lambda data: make_zip({"logs/": b"", "logs/1.txt": b"start\n", "logs/2.txt": data}),
    "tar.gz": lambda data: gzip.compress(make_tar({"job.log": data})),
}


@pytest.mark.parametrize("name", COMPRESSORS)
def test_compressed_log_is_decompressed(name):
    compress, steps = COMPRESSORS[name], STEPS.encode()[:400000]
    assert run_explain(compress(steps + ERROR + steps)).verdict_and_rules == "fails program-bug"
    healthy = compress(steps)
    assert run_explain(healthy).verdict_and_rules == "ok"
    assert run_explain(healthy[: len(healthy) // 2]).verdict_and_rules == "unknown"


def test_evidence_names_the_member_of_an_archive():
    report = run_explain(make_zip({"rank0.log": b"fine\n", "rank1.log": b"\n" + ERROR}))
    assert report.first_finding["evidence"][0]["where"] == "rank1.log:2"


@pytest.mark.parametrize(
    "data",
    [
        random.Random(1).randbytes(4096),
        b"\x89PNG\r\n\x1a\n" + bytes(16),
        bytes(4096),
        ERROR.decode().encode("utf-16-le"),
        make_zip({"job.log": b"fine\n", "screenshot.png": random.Random(2).randbytes(4096)}),
    ],
    ids=["random", "png", "zeros", "utf-16", "zip"],
)
def test_binary_input_is_unknown(data):
    assert run_explain(data).verdict_and_rules == "unknown"


def test_nul_run_in_log_is_not_binary_input():
    assert (
        run_explain(b"start\n" + bytes(100000) + b"\n" + ERROR).verdict_and_rules
        == "fails program-bug"
    )
