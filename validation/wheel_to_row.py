"""Drafts a row of data/releases-*.toml from the Linux wheels of one build of one release.

The first wheel is unpacked and inspected; the others only add their Python versions. The row has
the targets that most of the code was built for, and a comment above it counts the images of all.
Check `targets` against it where NVIDIA's libraries are linked in statically (PyTorch before 1.13)
or kernels have different targets (vLLM). Add `from`, and a missing `cuda` or `cudnn`, by hand.
"""

import argparse
import email
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

REPOSITORY_ROOT = Path(__file__).resolve().parent.parent
LIBRARY = re.compile(r"\.so(\.\d+)*$")
NVIDIA_LIBRARY = re.compile(r"lib(cu(blas|dnn|fft|pti|rand|solver|sparse)|nccl|nv|checkpoint)")
CATALOGUED = re.compile(
    r"torch|torchvision|torchaudio|triton|xformers|cuda-toolkit|nvidia-(cublas|cudnn|cuda-nvcc)(-cu\d+)?"
)
# Component -> pattern of the file name that indicates it is bundled.
COMPONENT_PATTERNS = {
    "cuda": r"libcublas[-.]",
    "cudnn": r"libcudnn[-.]",
    "ptxas": r"ptxas$",
    "libdevice": r"libdevice.*\.bc$",
    "nvrtc": r"libnvrtc(\.|-[0-9a-f]{8})",
    "nvcc": r"nvcc$",
}

ImageCounts = Counter[tuple[str, str]]  # Keyed by kind and target, such as ("cubin", "90a").


def normalise_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def make_sort_key(text: str) -> tuple[list[int], str]:
    return [int(number) for number in re.findall(r"\d+", text)], text


def format_python_versions(wheels: list[Path]) -> str:
    versions = set()
    for wheel in wheels:
        tag, abi, _ = wheel.stem.split("-")[-3:]
        if match := re.fullmatch(r"(?:cp|py)(\d)(\d+)", tag):
            versions.add(f"{match[1]}.{match[2]}{'+' if abi in ('abi3', 'none') else ''}")
    return " ".join(sorted(versions, key=make_sort_key))


def filter_requirements(lines: list[str], cpu: str) -> list[str]:
    """Keeps requirements on catalogued packages, except those for extras or another `cpu`."""
    requirements = []
    for line in lines:
        requirement, _, marker = re.sub(r"[ ()]", "", line).partition(";")
        name = re.split(r"[^\w.-]", requirement)[0]
        machines = re.findall(r"platform_machine==.(\w+)", marker)
        applies = "extra==" not in marker and (not machines or cpu in machines)
        if applies and CATALOGUED.fullmatch(normalise_name(name)):
            requirements.append(normalise_name(name) + requirement.removeprefix(name))
    return sorted(requirements)


def is_package_library(name: str, package: str) -> bool:
    """Excludes NVIDIA libraries and a bundled FlashAttention (optional, with fewer targets)."""
    bundled = NVIDIA_LIBRARY.match(Path(name).name) or ("flash" in name and "flash" not in package)
    return bool(LIBRARY.search(name)) and not bundled


def inspect_libraries(
    archive: zipfile.ZipFile, names: list[str], cuvet: Path
) -> list[dict[str, Any]]:
    """Runs `cuvet inspect` on each of `names`, extracting one at a time to limit disk use."""
    files = []
    for name in names:
        with tempfile.TemporaryDirectory() as directory:
            command = [str(cuvet), "inspect", "--format", "json", archive.extract(name, directory)]
            result = subprocess.run(command, capture_output=True, text=True)
        if not result.stdout:
            raise ValueError(f"cannot inspect {name}: {result.stderr.strip()}")
        files += json.loads(result.stdout)["files"]
    return files


def count_images(files: list[dict[str, Any]]) -> ImageCounts:
    images: ImageCounts = Counter()
    for file in files:
        for code in file["code"]:
            images[code["kind"], code["target"].partition("_")[2]] += code["images"]
    return images


def format_targets(images: ImageCounts) -> str:
    """Omits targets with under a third of the maximum image count: they cover few kernels."""
    max_count = max(images.values(), default=0)
    common = {key for key, count in images.items() if 3 * count >= max_count}
    tokens = []
    for target in sorted({target for _, target in common}, key=make_sort_key):
        cubin, ptx = ("cubin", target) in common, ("ptx", target) in common
        if cubin:
            tokens.append(f"{target}+PTX" if ptx else target)
        elif ptx:
            tokens.append(f"ptx{target}")
    return " ".join(tokens)


def find_cuda_release(archive: zipfile.ZipFile, package: str, files: list[dict[str, Any]]) -> str:
    """Reads the version from a PyTorch-style version.py, or else from the static runtimes."""
    record = f"{package}/version.py"
    text = archive.read(record).decode() if record in archive.namelist() else ""
    if match := re.search(r"^cuda\b.*= '(\d+\.\d+)", text, re.MULTILINE):
        return match[1]
    runtimes = {str(file["cuda_runtime"]) for file in files if file["cuda_runtime"]}
    return max(runtimes, key=make_sort_key, default="")


def draft_row(wheels: list[Path], cuvet: Path) -> str:
    cpu = "aarch64" if "aarch64" in wheels[0].name else "x86_64"
    with zipfile.ZipFile(wheels[0]) as archive:
        names = archive.namelist()
        records = [name for name in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
        if not records:
            raise ValueError(f"{wheels[0]} has no METADATA")
        metadata = email.message_from_bytes(archive.read(records[0]))
        package = normalise_name(metadata["Name"])
        files = inspect_libraries(
            archive, [name for name in names if is_package_library(name, package)], cuvet
        )
        cuda = find_cuda_release(archive, package, files)

    version, _, variant = metadata["Version"].partition("+")
    requires = filter_requirements(metadata.get_all("Requires-Dist", []), cpu)
    requirement_text = " ".join(requires)
    cudnn = re.search(r"nvidia-cudnn[\w-]*==(\d+\.\d+\.\d+)", requirement_text)
    bundled_components = [
        component
        for component, file in COMPONENT_PATTERNS.items()
        if any(re.match(file, Path(n).name) for n in names)
    ]
    loaded_components = {
        "cuda": "nvidia-cublas" in requirement_text or "cuda-toolkit" in requirement_text,
        "cudnn": "cudnn" in requirement_text,
    }
    images = count_images(files)
    row = {
        "package": package,
        "versions": version.partition(".post")[0],
        "variant": variant,
        "cpu": cpu if cpu == "aarch64" else "",
        "python": format_python_versions(wheels),
        "cuda": cuda,
        "cudnn": cudnn[1] if cudnn else "",
        "targets": format_targets(images),
        "holds": " ".join(bundled_components),
        "opens": " ".join(component for component, needed in loaded_components.items() if needed),
        "requires": requires,
        "source": "inspected",
    }
    counts = [
        f"{kind} {target}: {images[kind, target]}"
        for kind, target in sorted(images, key=lambda key: (key[0], make_sort_key(key[1])))
    ]
    keys = ", ".join(f"{key} = {json.dumps(value)}" for key, value in row.items() if value)
    return f"  # {wheels[0].name}: {', '.join(counts) or 'no GPU code'}\n  {{ {keys} }},"


def main() -> None:
    parser = argparse.ArgumentParser(prog="wheel-to-row", description=__doc__)
    parser.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    parser.add_argument(
        "--cuvet", type=Path, default=REPOSITORY_ROOT / "build/release/cuvet", metavar="PATH"
    )
    arguments = parser.parse_args()
    for wheel in arguments.wheels:
        if wheel.suffix != ".whl" or wheel.name.count("-") < 4:
            parser.error(f"{wheel} is not named like a wheel")
    if len({tuple(wheel.name.split("-")[:2]) for wheel in arguments.wheels}) > 1:
        parser.error("the wheels belong to different releases")
    try:
        print(draft_row(arguments.wheels, arguments.cuvet.absolute()))
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"wheel-to-row: {error}")


if __name__ == "__main__":
    main()
