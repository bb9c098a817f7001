"""Paths and helpers shared by the validation modules."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Record = dict[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")


def map_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, items))


def list_problem_rules(report: Record) -> list[str]:
    return [finding["rule"] for finding in report["findings"] if finding["severity"] != "note"]


@dataclass
class ValidationContext:
    temp_directory: Path  # world-readable, with copies of cuvet and driver.py
    toolkit: Path
    old_ptxas: Path | None
    old_cublas: Path | None
    compat_directories: list[Path]

    def run(
        self, command: Sequence[object], variables: Mapping[str, str], prefix: Sequence[str] = ()
    ) -> subprocess.CompletedProcess[str]:
        """Runs `command`, inheriting only LD_LIBRARY_PATH, which may locate the driver."""
        inherited = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        return subprocess.run(
            [*prefix, *map(str, command)],
            env={"PATH": "/usr/bin:/bin", "CUDA_CACHE_DISABLE": "1", **inherited, **variables},
            cwd="/",
            capture_output=True,
            text=True,
        )

    def run_cuvet(
        self, *arguments: object, variables: Mapping[str, str], prefix: Sequence[str] = ()
    ) -> Any:
        command = [self.temp_directory / "cuvet", *arguments, "--format", "json"]
        return json.loads(self.run(command, variables, prefix).stdout)

    def run_driver(
        self, *arguments: object, variables: Mapping[str, str], prefix: Sequence[str] = ()
    ) -> Any:
        command = [
            os.path.realpath(sys.executable),
            "-S",
            self.temp_directory / "driver.py",
            *arguments,
        ]
        result = self.run(command, variables, prefix)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)
