"""Time and memory measurement shared by the benchmarks."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
CUVET = REPOSITORY_ROOT / "build/release/cuvet"
HOME_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CACHE = Path(os.environ.get("CUVET_REAL_CACHE", HOME_CACHE / "cuvet-real"))
HEADER = "\n| Job | cuvet | Peer | cuvet / peer | Peak memory |\n|---|--:|--:|--:|--:|"
MIB = 1 << 20


def measure_seconds(command: Command) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if result.returncode == 2 or result.returncode < 0:
        raise RuntimeError(
            f"{command} failed with exit code {result.returncode}: {result.stderr[-500:]!r}"
        )
    return time.perf_counter() - start


def measure_peak_memory(command: Command) -> float:
    """Returns the peak resident set size in MiB, which is an upper bound for the heap."""
    timed_command = ["/usr/bin/time", "-f", "%M", *command]
    result = subprocess.run(timed_command, capture_output=True, text=True)
    return int(result.stderr.split()[-1]) / 1024


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def run_benchmark(
    label: str,
    command: Command,
    peer: Command | None = None,
    repeats: int = 1,
    rounds: int = 5,
    setup_command: Command = ("true",),
) -> None:
    """Prints median warm-cache times. Runs alternate so that system load affects both commands."""
    memory = measure_peak_memory(command)
    cuvet_times: list[float] = []
    peer_times: list[float] = []
    for _ in range(rounds):
        measure_seconds(setup_command)
        cuvet_times += [measure_seconds(command) for _ in range(repeats)]
        peer_times.append(measure_seconds(peer) if peer else 0)
    cuvet_time, peer_time = statistics.median(cuvet_times), statistics.median(peer_times)
    comparison = f"{format_duration(peer_time)} | {cuvet_time / peer_time:.3g}" if peer else " | "
    print(
        f"| {label} | {format_duration(cuvet_time)} | {comparison} | {memory:.0f} MiB |", flush=True
    )
