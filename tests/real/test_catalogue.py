"""Compares catalogue predictions with the installed packages."""

import pytest

from builders import write_file
from harness import run_check

GPUS = ["1080ti", "V100", "T4", "A100", "H100", "5090"]
# These have GPU code and no catalogue rows, so a freeze that has one is `unknown`.
UNCATALOGUED = ("bitsandbytes", "ctranslate2", "flashinfer")


@pytest.mark.parametrize(
    "name", ["torch2.5", "torch2.7", "torch2.16", "jax0.10", "tf2.22", "vllm0.36"]
)
def test_freeze_verdict_matches_installed_environment(find_installed, tmp_path, name):
    records = find_installed(name).glob("lib/python*/site-packages/*.dist-info")
    pins = [r.stem.replace("-", "==") for r in records if not r.name.startswith(UNCATALOGUED)]
    freeze = write_file(tmp_path / "requirements.txt", "\n".join(pins))
    flags = ["--driver", "580", *(["--package", "torch"] if name == "torch2.7" else [])]
    for gpu in GPUS:
        predicted, installed = (
            run_check(target, gpu, *flags) for target in [freeze, find_installed(name)]
        )
        assert (gpu, predicted["verdict"]) == (gpu, installed["verdict"])
