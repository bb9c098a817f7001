"""Benchmarks cuvet against other tools on real packages, for docs/performance.md."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import (
    CACHE,
    CUVET,
    HEADER,
    MIB,
    REPOSITORY_ROOT,
    Command,
    measure_seconds,
    run_benchmark,
)

CUOBJDUMP = CACHE / "cuobjdump/bin/cuobjdump"
TORCH = CACHE / "torch2.16"


def find_in_site_packages(environment: Path, path: str) -> Path:
    return next(environment.glob(f"lib/python*/site-packages/{path}"))


def trace_opened_files(command: Command) -> list[str]:
    with tempfile.NamedTemporaryFile("r") as trace:
        measure_seconds(["strace", "-f", "-z", "-e", "trace=openat", "-o", trace.name, *command])
        return re.findall(r'"(/[^"]*)"', trace.read())


def measure_cold_run(command: Command) -> tuple[float, float, int]:
    """Returns seconds, MiB read from disk and the count of opened paths, with a cold page cache."""
    paths = set(trace_opened_files(command))
    os.sync()
    for path in filter(os.path.isfile, paths):
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    elapsed = measure_seconds(command)
    blocks = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before
    return elapsed, blocks * 512 / MIB, len(paths)


def count_images(library: Path) -> tuple[int, int]:
    listing = subprocess.run([CUOBJDUMP, "-lelf", "-lptx", library], capture_output=True, text=True)
    report = json.loads(subprocess.check_output([CUVET, "inspect", library, "--format", "json"]))
    cuvet_count = sum(row["images"] for row in report["files"][0]["code"])
    return cuvet_count, len(re.findall(r"^(ELF|PTX) file", listing.stdout, re.M))


def make_check_command(target: Path) -> Command:
    return [CUVET, "check", target, "--gpu", "A100"]


def main() -> None:
    if not (TORCH / ".complete").exists() or not CUOBJDUMP.exists():
        sys.exit("run scripts/fetch-real torch2.16 cuobjdump")
    libraries = [
        find_in_site_packages(TORCH, "nvidia/cu13/lib/libcublasLt.so.13"),
        find_in_site_packages(TORCH, "torch/lib/libtorch_cuda.so"),
    ]
    jobs: list[tuple[str, Command, Command | None]] = [
        ("`--version`", [CUVET, "--version"], None),
        (
            "`check` of one fatbin",
            make_check_command(REPOSITORY_ROOT / "examples/saxpy.fatbin"),
            None,
        ),
    ]
    for library in libraries:
        cuvet_count, cuobjdump_count = count_images(library)
        label = f"`inspect {library.name}`, {library.stat().st_size // MIB} MiB, {cuvet_count} images ({cuobjdump_count})"
        jobs.append((label, [CUVET, "inspect", library], [CUOBJDUMP, "-lelf", "-lptx", library]))
    collect_env: Command = [TORCH / "bin/python", "-m", "torch.utils.collect_env"]
    jobs.append(("`check` of torch2.16", make_check_command(TORCH), collect_env))
    for name in ["vllm0.36", "tf2.22", "jax0.10", "conda-torch2.5"]:
        if (CACHE / name / ".complete").exists():
            jobs.append((f"`check` of {name}", make_check_command(CACHE / name), None))

    print(HEADER)
    for label, command, peer in jobs:
        run_benchmark(label, command, peer, repeats=10)

    print(
        "\n| Job, cold | Time | Read from disk | Files and directories opened |\n|---|--:|--:|--:|"
    )
    for label, command in [
        *((label, command) for label, command, _ in jobs[2:]),
        ("`collect_env` of torch2.16", collect_env),
    ]:
        elapsed, mib_read, opened_count = measure_cold_run(command)
        print(
            f"| {label.split(',')[0]} | {elapsed:.2f} s | {mib_read:.0f} MiB | {opened_count} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
