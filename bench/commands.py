"""Benchmarks commands with small inputs: recipes, `suggest`, the host, snapshots, cubins."""

import shutil
import tempfile
from pathlib import Path

from timing import CACHE, CUVET, HEADER, REPOSITORY_ROOT, Command, run_benchmark

RECIPES = {
    "Dockerfile": "FROM nvidia/cuda:11.3.1-cudnn8-runtime-ubuntu20.04\nRUN pip install torch==1.12.1 torchvision==0.13.1\n",
    "requirements.txt": "tensorflow[and-cuda]==2.15.1\n"
    + "".join(f"package{n}==1.0\n" for n in range(200)),
    "requirements-ten-times.txt": "tensorflow[and-cuda]==2.15.1\n"
    + "".join(f"package{n}==1.0\n" for n in range(2000)),
    "job.sbatch": "#!/bin/bash\n#SBATCH --gres=gpu:1\nmodule load CUDA/11.4\npython train.py\n",
}


def write_cubin_tree(directory: Path, directory_count: int) -> Path:
    for index in range(directory_count):
        path = directory / str(index) / f"kernel{index}.cubin"
        path.parent.mkdir(parents=True)
        shutil.copy(REPOSITORY_ROOT / "tests/fixtures/sm_86.cubin", path)
    return directory


def main() -> None:
    print(HEADER)
    with tempfile.TemporaryDirectory() as directory:
        snapshot_path = Path(directory, "saved.json")
        jobs: list[tuple[str, Command]] = [
            ("`check --machine-only`, with no GPU", ["check", "--machine-only"]),
            (
                "`suggest torch torchvision` for a 1080 Ti",
                ["suggest", "torch", "torchvision", "--gpu", "1080ti"],
            ),
            ("`snapshot` of torch2.16", ["snapshot", CACHE / "torch2.16", "-o", snapshot_path]),
            ("`check` of that snapshot", ["check", snapshot_path, "--gpu", "A100"]),
            (
                "`diff` of it and torch2.5",
                ["diff", snapshot_path, CACHE / "torch2.5", "--gpu", "A100"],
            ),
        ]
        for name, text in RECIPES.items():
            Path(directory, name).write_text(text)
            label = f"`check {name}`, {len(text.splitlines()):,} lines, for an H100"
            jobs.append((label, ["check", Path(directory, name), "--gpu", "H100"]))
        for label, arguments in jobs:
            run_benchmark(label, [CUVET, *arguments], repeats=10)
        for count in [250, 2500, 25000]:
            tree = write_cubin_tree(Path(directory, str(count)), count)
            label = f"`check` of {count:,} directories of one cubin each, for an H100"
            run_benchmark(label, [CUVET, "check", tree, "--gpu", "H100"])


if __name__ == "__main__":
    main()
