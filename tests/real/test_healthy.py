"""No false positives: each install is `ok` on its officially supported GPUs and oldest driver."""

import pytest

from harness import run_check

PASCAL_VOLTA = ["GTX 1080 Ti", "P100", "V100"]
TURING_TO_ADA = ["T4", "A100", "RTX 3090", "RTX 4090", "L40S"]
TURING_TO_HOPPER = [*TURING_TO_ADA, "H100"]
TURING_AND_LATER = [*TURING_TO_HOPPER, "B200", "RTX 5090"]


@pytest.mark.parametrize(
    "name, packages, driver, gpus",
    [
        ("torch2.5", [], "525", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("torch2.7", ["torchvision", "bitsandbytes"], "535", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("torch2.7", ["onnxruntime"], "535", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("torch2.16", [], "580", [*TURING_AND_LATER, "B300"]),
        ("conda-torch2.5", [], "535", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("tf2.15", [], "535", PASCAL_VOLTA + TURING_TO_ADA),
        ("tf2.22", [], "535", TURING_TO_ADA),
        ("tf2.22", [], "555", ["H100"]),
        ("jax0.4.23", [], "525", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("jax0.10", [], "580", TURING_AND_LATER),
        ("cupy14", [], "535", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("cupy14", [], "575", TURING_AND_LATER),
        ("ort1.32", [], "580", [*TURING_TO_HOPPER, "RTX 5090"]),
        ("conda-mixed", [], "535", PASCAL_VOLTA + TURING_TO_HOPPER),
        ("vllm0.36", [], "580", TURING_AND_LATER),
    ],
)
def test_supported_gpus_and_driver_report_ok(find_installed, name, packages, driver, gpus):
    flags = [argument for package in packages for argument in ["--package", package]]
    report = run_check(find_installed(name), ",".join(gpus), "--driver", driver, *flags)
    assert report.verdict_and_rules == "ok", [f["summary"] for f in report["findings"]]
    assert len(report["machines"]) == len(gpus)
