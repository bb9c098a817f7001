import re
import subprocess
from collections import Counter

import pytest

from harness import run_inspect


@pytest.mark.parametrize(
    "name, pattern",
    [
        ("torch2.16", "nvidia/cu13/lib/libcublasLt.so.13"),
        ("torch2.16", "nvidia/cudnn/lib/libcudnn_engines_precompiled.so.9"),
        ("torch2.16", "torch/lib/libtorch_cuda.so"),
        ("torch2.7", "torch/lib/libtorch_cuda.so"),
        ("torch2.7", "nvidia/cusparse/lib/libcusparse.so.12"),
    ],
)
def test_image_counts_match_cuobjdump(find_installed, name, pattern):
    library = find_installed(name, pattern)
    listing = subprocess.check_output(
        [find_installed("cuobjdump") / "bin/cuobjdump", "-lelf", "-lptx", library], text=True
    )
    expected_counts = Counter(re.findall(r"sm_(\d+a?)f?\.(cubin|ptx)$", listing, re.M))
    actual_counts = Counter()
    for row in run_inspect(library)["code"]:
        if row["section"] == ".nv_fatbin":
            actual_counts[row["target"].split("_")[1].rstrip("f"), row["kind"]] += row["images"]
    assert expected_counts and actual_counts == expected_counts


@pytest.mark.parametrize(
    "name, pattern, runtime",
    [
        ("tf1.15-cuda10", "tensorflow_core/python/_pywrap_tensorflow_internal.so", "10.0"),
        ("torch2.5", "nvidia/cuda_runtime/lib/libcudart.so.12", "12.4"),
        ("torch2.7", "nvidia/curand/lib/libcurand.so.10", "12.6"),
        ("torch2.7", "torch/lib/libtorch_cuda.so", None),
    ],
)
def test_inspect_reports_static_runtime_version(find_installed, name, pattern, runtime):
    assert run_inspect(find_installed(name, pattern))["cuda_runtime"] == runtime
