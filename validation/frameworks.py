"""Tests the current Python's frameworks, both healthy and with an old ptxas shadowing theirs."""

import importlib.util
import os
import sys

from context import Record, ValidationContext, list_problem_rules, map_parallel

PROGRAMS = {
    "torch": "import torch; x = torch.ones(64, 64, device='cuda'); assert (x @ x).sum() == 64**3",
    "jax": "import jax, jax.numpy as n; x = n.ones((64, 64)); assert jax.default_backend() == 'gpu' and n.sin(x @ x).sum() > 0",
    "cupy": "import cupy; x = cupy.ones((64, 64)); assert (x @ x).sum() == 64**3",
    "triton": "import torch; assert torch.compile(lambda x: x.sin() + 1)(torch.zeros(8, device='cuda')).sum() == 8",
}


def list_cases(context: ValidationContext) -> list[tuple[str, str, dict[str, str]]]:
    cases: list[tuple[str, str, dict[str, str]]] = [
        (package, "healthy", {}) for package in PROGRAMS
    ]
    if context.old_ptxas:
        old_toolkit = context.temp_directory / "old"
        (old_toolkit / "bin").mkdir(parents=True)
        (old_toolkit / "bin/ptxas").symlink_to(context.old_ptxas)
        (old_toolkit / "nvvm").symlink_to(context.toolkit / "nvvm")
        cases += [
            (
                "jax",
                "an old ptxas first on PATH",
                {"PATH": f"{old_toolkit}/bin:{os.environ['PATH']}"},
            ),
            (
                "jax",
                "an old ptxas in XLA's CUDA directory",
                {"XLA_FLAGS": f"--xla_gpu_cuda_data_dir={old_toolkit}"},
            ),
            (
                "triton",
                "an old ptxas in TRITON_PTXAS_PATH",
                {"TRITON_PTXAS_PATH": f"{old_toolkit}/bin/ptxas"},
            ),
        ]
    cases.append(("torch", "PTX JIT forced", {"CUDA_FORCE_PTX_JIT": "1"}))
    cases.append(("jax", "JAX_PLATFORMS=cpu", {"JAX_PLATFORMS": "cpu"}))
    return [case for case in cases if importlib.util.find_spec(case[0])]


def record_results(context: ValidationContext) -> list[Record]:
    def run_case(indexed_case: tuple[int, tuple[str, str, dict[str, str]]]) -> Record:
        index, (package, name, overrides) = indexed_case
        variables = {name: os.environ[name] for name in ["PATH", "CUDA_HOME"] if name in os.environ}
        variables |= {
            "HOME": str(context.temp_directory / f"home{index}"),
            "TORCHINDUCTOR_CACHE_DIR": str(context.temp_directory / f"cache{index}"),
        }
        variables |= {
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            **overrides,
        }
        result = context.run([sys.executable, "-c", PROGRAMS[package]], variables)
        live = ["--live"] if name == "healthy" else []
        report = context.run_cuvet(
            "check", sys.executable, "--package", package, *live, variables=variables
        )
        errors = [line for line in result.stderr.splitlines() if "error" in line.lower()]
        return {
            "name": f"{', '.join(root['name'] for root in report['roots'])}: {name}",
            "works": result.returncode == 0,
            "error": errors[-1][:200] if errors and result.returncode else None,
            "verdict": report["verdict"],
            "faults": list_problem_rules(report),
            "trials_passed": [live_test["passed"] for live_test in report["machines"][0]["live"]],
        }

    return map_parallel(run_case, enumerate(list_cases(context)))


def matches_execution(recorded: Record) -> bool:
    return bool(
        recorded["verdict"] == ("ok" if recorded["works"] else "fails")
        and all(recorded["trials_passed"])
    )
