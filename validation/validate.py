"""Compares cuvet with a real GPU, and records the driver's results. See docs/gpu-validation.md."""

import argparse
import json
import lzma
import shutil
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fatbins
import fault_injection
import frameworks
import jit
from context import Record, ValidationContext, list_problem_rules, map_parallel

VALIDATION_DIRECTORY = Path(__file__).resolve().parent


def report_matches(title: str, cases: list[tuple[str, bool]]) -> bool:
    mismatches = [name for name, matches in cases if not matches]
    print(
        f"{title}: {len(cases) - len(mismatches)} of {len(cases)} agree",
        *mismatches[:30],
        sep="\n  ",
        flush=True,
    )
    return not mismatches


def compare_fatbins(context: ValidationContext, recorded: Record, gpu: str, driver: str) -> bool:
    def compare_case(case: tuple[str, dict[str, str], str | int]) -> tuple[str, bool]:
        name, variables, result = case
        report = context.run_cuvet(
            "check",
            context.temp_directory / "fatbins" / name,
            "--gpu",
            gpu,
            "--driver",
            driver,
            variables=variables,
        )
        return (
            f"{name} {variables}: {result}, but {list_problem_rules(report)}",
            fatbins.matches_driver(result, report),
        )

    cases = [
        (name, variables, result)
        for name, results in recorded["results"].items()
        for variables, result in zip(recorded["variables"], results, strict=True)
    ]
    return report_matches("fatbins", map_parallel(compare_case, cases))


def compare_faults(context: ValidationContext, recorded: list[Record]) -> bool:
    cases = []
    for fault in recorded:
        (context.temp_directory / "saved.json").write_text(json.dumps(fault["snapshot"]))
        report = context.run_cuvet("check", context.temp_directory / "saved.json", variables={})
        cases.append(
            (
                f"{fault['name']}: {fault['driver']}, but {list_problem_rules(report)}",
                fault_injection.matches_driver(fault, report),
            )
        )
    return report_matches("faults", cases)


def strip_metadata(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
    return entry


def validate(context: ValidationContext, output: Path) -> bool:
    machine = context.run_cuvet("snapshot", "--machine-only", variables={})["machine"]
    gpu = next(gpu for gpu in machine["gpus"] if gpu.get("uuid") == machine["answers"]["shown"][0])
    driver = machine["driver"]["version"]
    directory = output / f"sm_{gpu['arch']}-{driver}"
    directory.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        old_cublas = pool.submit(jit.record_old_cublas, context)
        images, paths = fatbins.build_fatbins(context, context.temp_directory / "fatbins")
        fatbin_results = fatbins.record_results(context, images, paths)
        fault_results = fault_injection.record_results(context, gpu["uuid"])
        framework_results = frameworks.record_results(context)
        summary = {
            "gpu": gpu["name"],
            "target": f"sm_{gpu['arch']}",
            "driver": driver,
            "frameworks": framework_results,
            "jit": jit.record_results(context),
            "old_cublas": old_cublas.result(),
        }

    (directory / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    text = json.dumps({"fatbins": fatbin_results, "faults": fault_results}, indent=1)
    text = text.replace(str(context.temp_directory), "/scratch").replace(
        f'"host": "{machine["host"]}"', '"host": "node"'
    )
    (directory / "answers.json.xz").write_bytes(lzma.compress(text.encode()))
    with tarfile.open(directory / "fatbins.tar.xz", "w:xz") as archive:
        for path in paths:
            archive.add(path, path.name, filter=strip_metadata)
    print(f"recorded in {directory}")
    return all(
        [
            compare_fatbins(context, fatbin_results, f"sm_{gpu['arch']}", driver),
            compare_faults(context, fault_results),
            report_matches(
                "frameworks",
                [(str(case), frameworks.matches_execution(case)) for case in framework_results],
            ),
        ]
    )


def main() -> int:
    def resolve_path(text: str) -> Path:
        return Path(text).resolve(strict=True)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cuvet", type=resolve_path, default=VALIDATION_DIRECTORY.parent / "build/release/cuvet"
    )
    parser.add_argument(
        "--toolkit", type=resolve_path, default=Path("/usr/local/cuda"), help="CUDA 13 or later"
    )
    parser.add_argument("--old-ptxas", type=resolve_path, help="the ptxas of CUDA 11.8")
    parser.add_argument(
        "--old-cublas", type=resolve_path, help="a libcublas that is older than the GPU"
    )
    parser.add_argument(
        "--compat",
        type=resolve_path,
        action="append",
        default=[],
        help="a cuda-compat directory; repeatable",
    )
    parser.add_argument(
        "--output", type=Path, default=VALIDATION_DIRECTORY.parent / "tests/recordings"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        temp_directory = Path(name)
        temp_directory.chmod(0o755)
        shutil.copy(arguments.cuvet, temp_directory / "cuvet")
        shutil.copy(VALIDATION_DIRECTORY / "driver.py", temp_directory)
        context = ValidationContext(
            temp_directory,
            arguments.toolkit,
            arguments.old_ptxas,
            arguments.old_cublas,
            arguments.compat,
        )
        return 0 if validate(context, arguments.output) else 1


if __name__ == "__main__":
    sys.exit(main())
