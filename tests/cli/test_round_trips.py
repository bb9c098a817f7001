"""Randomly generated software gives the same report from its snapshot as from its files."""

import random
import shutil

import pytest

from builders import build_elf, make_fatbin
from harness import run_check, run_cuvet
from test_loader import build_random_layout, make_random_search_path

TARGETS = ["sm_61", "sm_75", "sm_80", "sm_90a", "sm_100f", "compute_70", "compute_90"]


def build_random_library(rng, path):
    """Builds a library with random GPU code and, sometimes, an unresolved import."""
    modules = [
        make_fatbin(
            " ".join(rng.sample(TARGETS, 2)), (8, rng.randrange(8)), zstd=rng.random() < 0.3
        )
        for _ in range(rng.randint(1, 3))
    ]
    return build_elf(
        path,
        sections={rng.choice([".nv_fatbin", ".rodata"]): b"".join(modules)},
        runtime=rng.choice([None, None, "11.8", "12.4"]),
        imports=rng.choice([[], ["__nvJitLinkCreate_12_4"]]),
    )


@pytest.mark.parametrize("seed", range(6))
def test_snapshot_report_matches_report_from_files(tmp_path, seed):
    rng, root, snapshot = random.Random(seed), tmp_path / "top", tmp_path / "saved.json"
    root.mkdir()
    directory = build_random_layout(rng, root).parent
    build_random_library(rng, directory / "libk.so")
    variables = {"LD_LIBRARY_PATH": make_random_search_path(rng, root)}
    variables |= rng.choice([{}, {}, {"CUDA_FORCE_PTX_JIT": 1}, {"CUDA_DISABLE_PTX_JIT": 1}])
    argument_lists = [
        (gpu, "-v", "--driver", rng.choice([470, 570])) for gpu in ["T4", "A100", "B200"]
    ]
    expected = [
        run_check(directory, *arguments, cwd=root, **variables) for arguments in argument_lists
    ]
    assert run_cuvet("snapshot", directory, "-o", snapshot, cwd=root, **variables).returncode == 0
    shutil.rmtree(root)
    assert [run_check(snapshot, *arguments) for arguments in argument_lists] == expected
