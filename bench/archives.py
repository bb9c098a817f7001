"""Benchmarks `check` on real wheels and images against unpacking them, and at 10x file count."""

import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from timing import CACHE, CUVET, HEADER, REPOSITORY_ROOT, Command, run_benchmark

WHEELS = ["torch==2.7.1", "nvidia-cublas-cu12==12.6.4.1"]
ENVIRONMENT = CACHE / "tf1.15-cuda10"


def run_tool(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def make_check_command(target: Path) -> Command:
    return [CUVET, "check", target, "--gpu", "A100"]


def download_wheels() -> list[Path]:
    directory = CACHE / "wheels"
    if len(list(directory.glob("*.whl"))) < len(WHEELS):
        run_tool(sys.executable, "-m", "pip", "download", "--no-deps", "-d", directory, *WHEELS)
    return sorted(directory.glob("*.whl"))


def make_image(layer: Path) -> Path:
    layout = layer.with_suffix(".oci")
    run_tool("umoci", "init", "--layout", layout)
    run_tool("umoci", "new", "--image", f"{layout}:latest")
    run_tool("umoci", "raw", "add-layer", "--image", f"{layout}:latest", layer)
    layer.unlink()
    return layout


def write_many_files_tar(path: Path, file_count: int) -> Path:
    with tarfile.open(path, "w") as tar:
        tar.add(REPOSITORY_ROOT / "examples/saxpy.fatbin", "app/saxpy.fatbin")
        for index in range(file_count):
            info = tarfile.TarInfo(f"opt/lib/site-packages/package{index // 50}/module{index}.py")
            info.size = 1
            tar.addfile(info, io.BytesIO(b"\n"))
    return path


def main() -> None:
    print(HEADER)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        directory = Path(name)
        output_directory = directory / "out"

        def compare_with_unpacking(label: str, target: Path, unpack: Command) -> None:
            clear_output = ["sh", "-c", 'rm -rf "$0"; mkdir "$0"; sync', str(output_directory)]
            run_benchmark(
                label, make_check_command(target), unpack, rounds=3, setup_command=clear_output
            )

        for wheel in download_wheels():
            compare_with_unpacking(
                f"`check` of the wheel {wheel.name.split('-')[0]}, {wheel.stat().st_size >> 20} MiB",
                wheel,
                ["unzip", "-q", wheel, "-d", output_directory],
            )
        run_tool(
            "tar",
            "-C",
            ENVIRONMENT,
            "--transform=s,^,opt/conda/,S",
            "-cf",
            directory / "tf.tar",
            ".",
        )
        image = make_image(directory / "tf.tar")
        layer = max(image.glob("blobs/*/*"), key=lambda blob: blob.stat().st_size)
        compare_with_unpacking(
            f"`check` of an image, one gzip layer of {layer.stat().st_size >> 20} MiB",
            image,
            ["tar", "-C", output_directory, "-xzf", layer],
        )
        (output_directory / ".singularity.d").mkdir()
        run_tool(
            "mksquashfs",
            output_directory,
            directory / "tf.sqsh",
            "-comp",
            "zstd",
            "-Xcompression-level",
            "1",
        )
        run_benchmark(
            "`check` of the same as a squashfs", make_check_command(directory / "tf.sqsh")
        )
        for file_count in [50_000, 500_000]:
            image = make_image(write_many_files_tar(directory / f"{file_count}.tar", file_count))
            run_benchmark(
                f"`check` of an image of {file_count:,} files", make_check_command(image), rounds=3
            )


if __name__ == "__main__":
    main()
