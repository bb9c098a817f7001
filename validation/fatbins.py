"""Records which image the driver selects. Each image's kernel writes a unique number."""

import itertools
import subprocess
from pathlib import Path

from context import Record, ValidationContext, list_problem_rules, map_parallel

KERNEL_TEMPLATE = """.version {isa}
.target sm_{target}
.address_size 64
.visible .entry mark(.param .u64 out) {{
  .reg .b64 at;
  ld.param.u64 at, [out];
  cvta.to.global.u64 at, at;
  st.global.u32 [at], {number};
  ret;
}}
"""

# Target -> the first PTX ISA version that supports it.
TARGETS = {
    "35": "6.0", "50": "6.0", "61": "6.0", "70": "6.0", "75": "6.3", "80": "7.0", "86": "7.1",
    "87": "7.4", "89": "7.8", "90": "7.8", "90a": "8.0", "100": "8.6", "100a": "8.6",
    "100f": "8.8", "103": "8.8", "103f": "8.8", "110": "9.0", "120": "8.7", "120a": "8.7",
    "120f": "8.8", "121": "8.8",
}  # fmt: skip
DROPPED_TARGETS = {"35", "50", "61", "70"}
LATER_ISAS = ["8.0", "8.5", "8.8", "9.0", "9.1", "9.2", "9.4"]
COMPRESSIONS = ["none", "speed", "size"]
VARIABLES = [
    {},
    {"CUDA_FORCE_PTX_JIT": "1"},
    {"CUDA_DISABLE_PTX_JIT": "1"},
    {"CUDA_FORCE_JIT": "1"},
    {"CUDA_DISABLE_JIT": "1"},
    {"CUDA_FORCE_JIT": "1", "CUDA_FORCE_PTX_JIT": "0"},
    {"CUDA_DISABLE_JIT": "1", "CUDA_DISABLE_PTX_JIT": "0"},
    {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"},
    {"CUDA_MODULE_LOADING": "EAGER"},
]


def list_image_names(context: ValidationContext) -> list[str]:
    """Returns names such as sm_90a, old_sm_90 (built by the old ptxas) and compute_80-9.1."""
    names = [f"sm_{target}" for target in TARGETS if target not in DROPPED_TARGETS]
    if context.old_ptxas:
        names += [f"old_sm_{target}" for target in [*sorted(DROPPED_TARGETS), "80", "86", "90"]]
    names += [f"compute_{target}-{isa}" for target, isa in TARGETS.items()]
    later_ptx_images = [
        f"compute_{target}-{isa}" for target in ["75", "90", "90a"] for isa in LATER_ISAS
    ]
    return list(dict.fromkeys(names + later_ptx_images))


def parse_target(image: str) -> str:
    return image.rsplit("_", 1)[1].split("-")[0]


def build_image(context: ValidationContext, directory: Path, image: str, number: int) -> None:
    target = parse_target(image)
    isa = image.split("-")[1] if "-" in image else TARGETS[target]
    text = KERNEL_TEMPLATE.format(isa=isa, target=target, number=number)
    if image.startswith("compute"):
        (directory / image).write_text(text)
        return
    ptxas = context.old_ptxas if image.startswith("old") else context.toolkit / "bin/ptxas"
    command = [str(ptxas), f"-arch=sm_{target}", "-", "-o", str(directory / image)]
    subprocess.run(command, input=text, text=True, check=True, capture_output=True)


def list_fatbin_specs(images: list[str]) -> list[tuple[tuple[str, ...], str]]:
    cubins = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_90a", "sm_100f", "sm_120"]
    ptx_images = [
        f"compute_{target}-{TARGETS[target]}" for target in ["75", "80", "90", "90a", "120"]
    ]
    ptx_images += ["compute_75-9.4", "compute_90-9.4"]
    pairs = [
        p
        for p in itertools.combinations(cubins + ptx_images, 2)
        if p[0][:-3] != p[1][:-3] or p[0] in cubins
    ]
    singles = [((image,), compression) for image in images for compression in COMPRESSIONS]
    return [
        *singles,
        *((pair, "speed") for pair in pairs),
        (tuple(cubins + ptx_images[:5]), "size"),
    ]


def build_fatbin(
    context: ValidationContext, directory: Path, images: tuple[str, ...], compression: str
) -> Path:
    path = directory / f"{'+'.join(images)}.{compression}.fatbin"
    command = [str(context.toolkit / "bin/fatbinary"), "-64", f"--create={path}"]
    command += (
        ["--compress=false"]
        if compression == "none"
        else ["--compress-all", f"--compress-mode={compression}"]
    )
    for image in images:
        kind = "ptx" if image.startswith("compute") else "elf"
        command.append(f"--image3=kind={kind},sm={parse_target(image)},file={directory / image}")
    subprocess.run(command, check=True, capture_output=True)
    return path


def build_fatbins(context: ValidationContext, directory: Path) -> tuple[list[str], list[Path]]:
    directory.mkdir()
    images = list_image_names(context)
    map_parallel(lambda item: build_image(context, directory, item[1], item[0]), enumerate(images))
    return images, map_parallel(
        lambda spec: build_fatbin(context, directory, *spec), list_fatbin_specs(images)
    )


def record_results(context: ValidationContext, images: list[str], paths: list[Path]) -> Record:
    """For each fatbin, under each set of variables: the image that ran, or the error."""
    runs = map_parallel(
        lambda variables: context.run_driver("launch", *paths, variables=variables), VARIABLES
    )
    results = {
        path.name: [
            run[i]["error"] if "error" in run[i] else images[run[i]["wrote"]] for run in runs
        ]
        for i, path in enumerate(paths)
    }
    return {"variables": VARIABLES, "results": results}


def matches_driver(result: str | int, report: Record) -> bool:
    rules = list_problem_rules(report)
    if isinstance(result, str):
        return rules == (["ptx-jit-only"] if result.startswith("compute") else []) and report[
            "verdict"
        ] in ("ok", "degraded")
    return report["verdict"] == "fails" and rules[0] == (
        "ptx-too-new" if result == 222 else "no-kernel-image"
    )
