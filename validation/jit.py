"""Measures the driver's PTX compilation time and the resulting JIT cache size."""

import subprocess
import time
from pathlib import Path

from context import Record, ValidationContext, list_problem_rules, map_parallel

# Template-heavy code, representative of frameworks.
ALGORITHMS = {
    "sort": ("sort.h", "thrust::sort(v.begin(), v.end())"),
    "scan": ("scan.h", "thrust::inclusive_scan(v.begin(), v.end(), v.begin())"),
    "reduce": ("reduce.h", "thrust::reduce(v.begin(), v.end())"),
}
SOURCE_TEMPLATE = """#include <thrust/device_vector.h>
#include <thrust/{header}>
template <class T> void work(thrust::device_vector<T>& v) {{ {call}; }}
#define WITH(T) template void work(thrust::device_vector<T>&);
WITH(char) WITH(short) WITH(int) WITH(long) WITH(float) WITH(double)
"""


def compute_directory_size(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def record_results(context: ValidationContext) -> list[Record]:
    def measure_jit(name: str) -> Record:
        header, call = ALGORITHMS[name]
        source, ptx, cache = (
            context.temp_directory / f"{name}.{extension}" for extension in ["cu", "ptx", "cache"]
        )
        source.write_text(SOURCE_TEMPLATE.format(header=header, call=call))
        subprocess.run(
            [context.toolkit / "bin/nvcc", "-ptx", "-arch=compute_75", source, "-o", ptx],
            check=True,
        )
        variables = {
            "CUDA_CACHE_DISABLE": "0",
            "CUDA_CACHE_PATH": str(cache),
            "CUDA_MODULE_LOADING": "EAGER",
        }
        seconds = context.run_driver("load", ptx, variables=variables)
        return {
            "name": f"Thrust's {name}",
            "ptx_bytes": ptx.stat().st_size,
            "seconds": round(seconds, 2),
            "cache_bytes": compute_directory_size(cache),
        }

    return map_parallel(measure_jit, ALGORITHMS)


def record_old_cublas(context: ValidationContext) -> Record | None:
    if not context.old_cublas:
        return None
    code = context.run_cuvet("inspect", context.old_cublas, variables={})["files"][0]["code"]
    start = time.monotonic()
    report = context.run_cuvet(
        "check", context.old_cublas, "--live", "--timeout", 180, variables={}
    )
    return {
        "name": context.old_cublas.name,
        "ptx_bytes": sum(row["bytes"] for row in code if row["kind"] == "ptx"),
        "seconds": round(time.monotonic() - start, 1),
        "faults": list_problem_rules(report),
        "trials_passed": [live_test["passed"] for live_test in report["machines"][0]["live"]],
        "evidence": [item["text"] for item in report["findings"][0]["evidence"]]
        if report["findings"]
        else [],
    }
