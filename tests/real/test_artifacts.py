"""TensorFlow 1.15 with CUDA 10 in images built by real tools."""

import os
import subprocess

from archives import OciImage, run_tool
from harness import run_check


def test_oci_and_sif_images_match_environment_verdict(find_installed, tmp_path):
    environment = find_installed("tf1.15-cuda10")
    apptainer = find_installed("apptainer") / "bin"
    image = OciImage(tmp_path, PATH="/opt/conda/bin:/usr/bin")
    libraries = ["m.so.6", "dl.so.2", "rt.so.1", "pthread.so.0", "util.so.1"]
    for library in libraries:
        path = subprocess.getoutput(f"realpath $(cc -print-file-name=lib{library})")
        run_tool("umoci", "insert", "--image", image.name, path, f"/usr/lib/lib{library}")
    run_tool("umoci", "insert", "--image", image.name, environment, "/opt/conda")
    sif = tmp_path / "image.sif"
    build = [
        "apptainer",
        "build",
        "--disable-cache",
        "--mksquashfs-args",
        "-comp zstd -Xcompression-level 1",
    ]
    variables = {**os.environ, "PATH": f"{apptainer}:{os.environ['PATH']}"}
    subprocess.run([*build, sif, f"oci:{image}"], env=variables, check=True)
    for target in [environment, image, sif]:
        assert run_check(target, "3090").verdict_and_rules == "fails library-predates-gpu"
        assert run_check(target, "1080ti").verdict_and_rules == "ok"
    assert run_check(sif, "1080ti", CUDA_VISIBLE_DEVICES="").verdict_and_rules == "fails gpu-hidden"
    with sif.open("r+b") as file:
        file.truncate(sif.stat().st_size - 100_000)
    assert run_check(sif, "1080ti").verdict_and_rules == "unknown"
