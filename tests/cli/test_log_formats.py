"""Encoding, prefixes and wrapping of a log do not change its findings."""

import gzip
import json
import re
import textwrap

import pytest

from harness import run_explain

LOGS = [
    "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file: No such file or directory\n"
    "E tensorflow/stream_executor/cuda/cuda_blas.cc:428] failed to run cuBLAS routine: CUBLAS_STATUS_EXECUTION_FAILED\n"
    "GPU: RTX 3090\ntensorflow-gpu 1.15.5",
    "The build of the extension stops, and this is all that it says about the matter in hand:\n"
    "/usr/local/cuda-11.4/bin/nvcc -c kernel.cu -o kernel.o failed with nvcc fatal : Unsupported gpu architecture 'compute_89'",
    "export CUDA_HOME=/usr/local/cuda:$CUDA_HOME\n#export CUDA_VISIBLE_DEVICES=-1",
    "ImportError: /home/someone/envs/work/lib/python3.11/site-packages/flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
]
NOISE = "step 1200 | loss 2.3141 | lr 3.0e-04 | 41200 tok/s\n"


def map_lines(transform):
    return lambda text: "\n".join(map(transform, text.split("\n")))


LOG_FORMATS = {
    "colour": lambda text: re.sub(r"(\w+)", "\x1b[1;31m\\1\x1b[0m", text),
    "colour without its escapes": map_lines("[31m{}[0m".format),
    "progress bars": map_lines("\r 10%|#  | 1/10\r 20%|## | 2/10\r{}".format),
    "journald": map_lines("Mar 01 10:00:00 gpu034 python[4242]: {}".format),
    "kubernetes": map_lines("2026-03-01T10:00:00.123456789Z stderr F {}".format),
    "ranks": map_lines("3: [rank3]: {}".format),
    "ci": map_lines("2026-03-01T10:00:00.1234567Z #12 3.141 {}".format),
    "compose": map_lines("trainer-1  | {}".format),
    "json lines": map_lines(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    "notebook": lambda text: json.dumps({"cells": [{"outputs": [{"text": text.splitlines(True)}]}]}, indent=1),
    "markdown": lambda text: "```text\n" + textwrap.indent(text, "> ") + "\n```",
    "curly quotes": lambda text: re.sub(r"'(.*?)'", "‘\\1’", text).replace(" ", "\u00a0"),
    "wrapped by words": map_lines(lambda line: textwrap.fill(line, 72, break_on_hyphens=False, break_long_words=False)),
    "wrapped by a terminal": map_lines(lambda line: "\n".join(re.findall(".{1,80}", line))),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-8 with bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "stray bytes": lambda text: b"\x00\xff\xc3\n" + text.encode().replace(b"\n", b" \xe9\x00\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "at the end of a long log": lambda text: NOISE * 20000 + text,
    "in the middle of a long log": lambda text: NOISE * 20000 + text + "\n" + NOISE * 20000,
}  # fmt: skip


def summarize_findings(report):
    return [(f["rule"], f["basis"], f["summary"]) for f in report["findings"]]


@pytest.mark.parametrize("log_format", LOG_FORMATS)
def test_log_format_does_not_change_findings(log_format):
    for log in LOGS:
        expected = summarize_findings(run_explain(log))
        assert (
            expected and summarize_findings(run_explain(LOG_FORMATS[log_format](log))) == expected
        )


def test_long_log_reports_exact_line_number():
    report = run_explain(
        NOISE * 54321 + "CUDA error: device-side assert triggered\n" + NOISE * 9999
    )
    assert report.first_finding["evidence"][0]["where"] == "line 54322"


def test_very_long_line_is_matched_and_excerpted():
    report = run_explain("x" * 3_000_000 + " CUDA out of memory " + "y" * 3_000_000)
    assert report.verdict_and_rules == "fails out-of-memory"
    assert len(report.first_finding["evidence"][0]["text"]) < 300


def test_truncated_gzip_is_unknown():
    assert run_explain(gzip.compress((NOISE * 100).encode())[:-20]).verdict_and_rules == "unknown"
