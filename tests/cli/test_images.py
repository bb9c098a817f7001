"""Images written by real tools. Each verdict must match that of the unpacked tree."""

import gzip
import json
import shutil
import struct
from pathlib import Path

import pytest

from archives import OciImage, collect_files, make_library, make_tar, run_tool
from builders import PythonEnvironment, build_compiler, build_elf, write_file
from harness import run_check, run_cuvet
from machines import build_driver_stub, install_driver_library

UNSUPPORTED_CODE, SUPPORTED_CODE = "sm_60 sm_75", "sm_75 sm_80 sm_86"
VENV_PATH = "/opt/venv/bin:/usr/bin"


@pytest.fixture(scope="module")
def torch_layer(tmp_path_factory):
    return collect_files(
        PythonEnvironment(tmp_path_factory.mktemp("venv")).install_torch().prefix, "opt/venv/"
    )


@pytest.fixture(scope="module")
def torch_image(tmp_path_factory, torch_layer):
    return OciImage(tmp_path_factory.mktemp("image"), torch_layer, PATH=VENV_PATH)


def compress_file(path):
    return write_file(path.with_suffix(".tgz"), gzip.compress(path.read_bytes()))


def save_with_docker_manifest(image):
    """Docker 25 and later save an OCI layout that also has the legacy manifest.json."""
    layout = image.copy("oci", "both", "--dest-oci-accept-uncompressed-layers")
    write_file(layout / "manifest.json", '[{"Config": "unused", "Layers": []}]')
    return write_file(image.directory / "new.tar", make_tar(collect_files(layout)))


IMAGE_FORMATS = {
    "layout": lambda image: image.layout,
    "oci-archive": lambda image: image.copy("oci-archive", "oci.tar"),
    "zstd": lambda image: image.copy("oci", "zstd", "--dest-compress-format=zstd"),
    "docker-save": lambda image: image.copy("docker-archive", "saved.tar"),
    "docker-save-gzip": lambda image: compress_file(image.copy("docker-archive", "small.tar")),
    "docker-save-new": save_with_docker_manifest,
    "bundle": lambda image: image.unpack_bundle(),
    "root": lambda image: image.unpack_bundle() / "rootfs",
    **{
        f"squashfs-{codec}": lambda image, codec=codec: image.make_squashfs("-comp", codec)
        for codec in ["gzip", "zstd", "xz", "lz4"]
    },
}


@pytest.mark.parametrize("image_format", IMAGE_FORMATS)
def test_each_image_format_gives_same_verdict(torch_image, image_format):
    target = IMAGE_FORMATS[image_format](torch_image)
    assert run_check(target, "A100").verdict_and_rules == "ok"
    report = run_check(target, "5090")
    assert report.problem_rules[0] == "no-kernel-image"
    assert any("inside the image" in note for note in report.first_finding["notes"])


def test_image_reference_uses_skopeo_from_path(torch_image):
    reference = f"oci:{torch_image.name}"
    assert run_check(reference, "A100", PATH="/usr/bin").verdict_and_rules == "ok"
    result = run_cuvet("check", reference, "--gpu", "A100")
    assert result.returncode == 2 and "needs skopeo" in result.stderr
    assert run_cuvet("check", reference + "x", "--gpu", "A100", PATH="/usr/bin").returncode == 2
    assert Path("/dev/stdout").is_symlink()


def test_image_reference_falls_back_to_docker(torch_image, tmp_path):
    archive = torch_image.copy("docker-archive", "for-docker.tar")
    script = f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n[ "$1" = pull ] || /bin/cat {archive}\n'
    write_file(tmp_path / "docker", script).chmod(0o755)
    assert run_check("docker://me/app:1", "A100", PATH=tmp_path).verdict_and_rules == "ok"
    assert (tmp_path / "calls").read_text() == "pull me/app:1\nsave me/app:1\n"


@pytest.mark.parametrize(
    "upper_layer, expected",
    [
        ({}, "fails no-kernel-image"),
        ({"app/lib/libkernels.so": SUPPORTED_CODE}, "ok"),
        ({"app/lib/.wh.libkernels.so": b"", "app/libnew.so": SUPPORTED_CODE}, "ok"),
        ({"app/.wh.lib": b"", "app/libnew.so": SUPPORTED_CODE}, "ok"),
        ({"app/lib/libnew.so": SUPPORTED_CODE, "app/lib/.wh..wh..opq": b""}, "ok"),
        ({"app/lib/.wh..wh..opq": b""}, "unknown"),
        ({"app/lib": b"now a file", "app/libnew.so": SUPPORTED_CODE}, "ok"),
        ({"short": ("link", "/app/lib"), "short/libkernels.so": SUPPORTED_CODE}, "ok"),
        ({"app/a.so": SUPPORTED_CODE, "app/lib/libkernels.so": ("hard", "app/a.so")}, "ok"),
        (
            {"app/a.so": SUPPORTED_CODE, "app/lib/libkernels.so": ("link", "../../../../app/a.so")},
            "ok",
        ),
    ],
)
def test_layer_overlay_matches_umoci(tmp_path, upper_layer, expected):
    upper_layer = {
        name: make_library(code=SUPPORTED_CODE) if content == SUPPORTED_CODE else content
        for name, content in upper_layer.items()
    }
    image = OciImage(
        tmp_path, {"app/lib/libkernels.so": make_library(code=UNSUPPORTED_CODE)}, upper_layer
    )
    assert run_check(image, "A100").verdict_and_rules == expected
    assert run_check(image.unpack_bundle(), "A100").verdict_and_rules == expected


def test_layer_without_final_padding_is_read(tmp_path):
    image = OciImage(tmp_path)
    run_tool(
        "umoci",
        "insert",
        "--image",
        image.name,
        write_file(tmp_path / "a", make_library(code=SUPPORTED_CODE) + b"x"),
        "/app/a.so",
    )
    assert run_check(image, "A100").verdict_and_rules == "ok"


def test_symlinks_do_not_escape_image_root(tmp_path):
    host_library = build_elf(tmp_path / "host/libcublas.so.12", code=SUPPORTED_CODE)
    program = make_library("app", kind="program", code=SUPPORTED_CODE, needs=[host_library])
    links = {"usr/lib/libcublas.so.12": ("link", host_library), "up": ("link", "../" * 9)}
    image = OciImage(
        tmp_path / "image",
        {"app/run": program, **links},
        LD_LIBRARY_PATH=f"/up{host_library.parent}",
    )
    for target in [image, image.unpack_bundle(), image.make_squashfs()]:
        assert run_check(target, "A100").verdict_and_rules == "fails library-missing"


def test_image_variables_apply_and_host_variables_do_not(tmp_path, torch_layer):
    old = make_library("libnvJitLink.so.12", exports=["__nvJitLinkCreate_12_1"])
    layers = [torch_layer, {"old/libnvJitLink.so.12": old}]
    image = OciImage(tmp_path / "a", *layers, PATH=VENV_PATH, LD_LIBRARY_PATH="/old")
    assert run_check(image, "A100").verdict_and_rules == "fails library-conflict"
    image = OciImage(tmp_path / "b", *layers, PATH=VENV_PATH)
    assert (
        run_check(image, "A100", LD_LIBRARY_PATH="/old", CUDA_VISIBLE_DEVICES="").verdict_and_rules
        == "ok"
    )


def test_unmet_nvidia_require_cuda_reports_driver_too_old(tmp_path, torch_layer):
    requirement = "cuda>=12.4 brand=tesla,driver>=535,driver<536"
    image = OciImage(tmp_path, torch_layer, PATH=VENV_PATH, NVIDIA_REQUIRE_CUDA=requirement)
    assert (
        run_check(image, "3090", "--driver", "535.104").verdict_and_rules
        == "degraded driver-too-old"
    )
    assert run_check(image, "A100", "--driver", "535.104").verdict_and_rules == "ok"
    assert run_check(image, "3090", "--driver", "550.54.14").verdict_and_rules == "ok"


def make_toolkit_layer(directory):
    """Returns a layer with the toolkit layout of NVIDIA's devel images."""
    toolkit = directory / "usr/local/cuda-12.1"
    for name in ["nvcc", "ptxas"]:
        build_compiler(toolkit / "bin" / name, "12.1")
    build_elf(toolkit / "extras/demo_suite/nbody", kind="program", code="sm_50")
    build_elf(toolkit / "lib64/libcudart.so.12", runtime="12.1")
    build_driver_stub(toolkit / "lib64/stubs/libcuda.so")
    install_driver_library(toolkit / "compat", "530.30.02", branches=[470])
    links = {
        "usr/local/cuda": ("link", "/etc/alternatives/cuda"),
        "etc/alternatives/cuda": ("link", "/usr/local/cuda-12.1"),
    }
    return collect_files(directory) | links


def test_devel_image_evaluates_program_and_ignores_toolkit(tmp_path):
    program = make_library("app", kind="program", code="sm_80 sm_120", needs=["libcudart.so.12"])
    variables = {
        "LD_LIBRARY_PATH": "/usr/local/cuda/lib64",
        "NVIDIA_REQUIRE_CUDA": "cuda>=12.1 brand=tesla,driver>=470,driver<471",
    }
    image = OciImage(
        tmp_path, make_toolkit_layer(tmp_path / "toolkit"), {"app/run": program}, **variables
    )
    assert run_check(image, "5090").verdict_and_rules == "ok"
    assert run_check(image, "T4").verdict_and_rules == "fails no-kernel-image"
    # Only a data-centre GPU can use the image's forward-compatibility driver.
    assert run_check(image, "A100", "--driver", "470.82").verdict_and_rules == "ok"
    assert (
        run_check(image, "3090", "--driver", "470.82").verdict_and_rules == "fails driver-too-old"
    )


def test_driver_inside_image_reports_version_mismatch(tmp_path, torch_layer):
    files = collect_files(
        install_driver_library(tmp_path / "driver", "550.54.14"), "usr/lib/x86_64-linux-gnu/"
    )
    image = OciImage(tmp_path, torch_layer, files, PATH=VENV_PATH)
    assert (
        run_check(image, "A100", "--driver", "535.104").verdict_and_rules
        == "fails driver-version-mismatch"
    )
    assert run_check(image, "A100", "--driver", "550.54.14").verdict_and_rules == "ok"


def test_multi_platform_image_selects_host_platform(tmp_path):
    image = OciImage(tmp_path / "ours", {"app/libkernels.so": make_library(code=SUPPORTED_CODE)})
    other = OciImage(tmp_path / "other", {"app/libkernels.so": make_library(code=UNSUPPORTED_CODE)})
    shutil.copytree(other.layout / "blobs", image.layout / "blobs", dirs_exist_ok=True)
    manifests = [
        json.loads((i.layout / "index.json").read_text())["manifests"][0]
        for i in [other, image, image]
    ]
    for manifest, cpu in zip(manifests, ["s390x", "amd64", "arm64"], strict=True):
        manifest["platform"] = {"os": "linux", "architecture": cpu}
    write_file(image.layout / "index.json", json.dumps({"manifests": manifests}))
    report = run_check(image, "A100")
    assert report.verdict_and_rules == "ok" and "of its 3 images" in report["unchecked"][0]["why"]


def write_sif(squashfs):
    """Writes a SIF with one primary partition descriptor. tests/real uses a real Apptainer SIF."""
    root = squashfs.read_bytes()
    header = b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0".ljust(88, b"\0") + struct.pack(
        "<QQ", 1, 4096
    )
    descriptor = struct.pack("<i13xQQ", 0x4004, 8192, len(root)).ljust(201, b"\0") + struct.pack(
        "<ii", 1, 2
    )
    return write_file(
        squashfs.with_suffix(".sif"),
        header.ljust(4096, b"\0") + descriptor.ljust(4096, b"\0") + root,
    )


def test_apptainer_inherits_host_variables_and_home(tmp_path, torch_layer):
    system = {name.replace("opt/venv/", "usr/local/"): f for name, f in torch_layer.items()}
    del system["usr/local/pyvenv.cfg"]
    system["usr/local/lib/python3.11/os.py"] = b""
    sif = write_sif(OciImage(tmp_path, system, {".singularity.d/env": None}).make_squashfs())
    home = tmp_path / "home"
    PythonEnvironment(home / ".local").install_torch(cuda=None)
    assert run_check(sif, "A100").verdict_and_rules == "ok"
    assert run_check(sif, "A100", HOME=home).verdict_and_rules == "fails cpu-only-build"
    assert run_check(sif, "A100", "--no-home", HOME=home).verdict_and_rules == "ok"
    assert run_check(sif, "A100", CUDA_VISIBLE_DEVICES="").verdict_and_rules == "fails gpu-hidden"
    assert run_check(sif, "A100", "--cleanenv", CUDA_VISIBLE_DEVICES="").verdict_and_rules == "ok"


@pytest.mark.parametrize("image_format", ["oci-archive", "docker-save", "docker-save-gzip"])
def test_corrupt_image_is_unknown(tmp_path, image_format):
    path = IMAGE_FORMATS[image_format](
        OciImage(tmp_path, {"app/libkernels.so": make_library(code=SUPPORTED_CODE)})
    )
    assert run_check(path, "A100").verdict_and_rules == "ok"
    data = path.read_bytes()
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    for corrupted in [flipped, *(data[: len(data) * tenths // 10] for tenths in [0, 1, 5, 9])]:
        path.write_bytes(corrupted)
        assert run_check(path, "A100").verdict_and_rules == "unknown"


def test_truncated_squashfs_is_unknown(tmp_path):
    path = OciImage(
        tmp_path, {"app/libkernels.so": make_library(code=SUPPORTED_CODE)}
    ).make_squashfs("-nopad")
    run_tool("truncate", "--size=-20", path)
    assert run_check(path, "A100").verdict_and_rules == "unknown"


@pytest.mark.parametrize(
    "variables, expected",
    [
        ({"CUDA_VERSION": "12.4.1"}, "degraded driver-too-old"),
        ({"CUDA_VERSION": "12.4.1", "NVIDIA_REQUIRE_CUDA": "cuda>=12.0"}, "ok"),
        ({"NVIDIA_REQUIRE_DRIVER": "driver>=550"}, "degraded driver-too-old"),
        ({"NVIDIA_REQUIRE_DRIVER": "driver>=550", "NVIDIA_DISABLE_REQUIRE": "true"}, "ok"),
        ({"NVIDIA_REQUIRE_JETPACK": "csv-mounts=all"}, "ok"),
        ({"NVIDIA_DRIVER_CAPABILITIES": "utility"}, "degraded container-no-gpu"),
    ],
)
def test_legacy_hook_requirements_degrade_verdict(tmp_path, variables, expected):
    image = OciImage(
        tmp_path, {"app/libkernels.so": make_library(code=SUPPORTED_CODE)}, **variables
    )
    assert run_check(image, "3090", "--driver", "535.104").verdict_and_rules == expected


def test_non_image_index_entries_are_ignored(tmp_path):
    image = OciImage(tmp_path, {"app/libkernels.so": make_library(code=SUPPORTED_CODE)})
    index = json.loads((image.layout / "index.json").read_text())
    sbom = {"config": {"mediaType": "application/spdx+json", "digest": "sha256:00"}, "layers": []}
    write_file(image.layout / "blobs/sha256/01", json.dumps(sbom))
    write_file(image.layout / "blobs/sha256/02", "<xml/>")
    index["manifests"][:0] = [
        {"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": "sha256:01"},
        {"mediaType": "application/xml", "digest": "sha256:02"},
    ]
    write_file(image.layout / "index.json", json.dumps(index))
    assert run_check(image, "A100").verdict_and_rules == "ok"


def make_sandbox(directory, scripts):
    """The sandbox's program needs libkernels.so: /new has one with A100 code, /old one without."""
    libraries = {
        f"{name}/libkernels.so": make_library(code=code)
        for name, code in [("new", SUPPORTED_CODE), ("old", UNSUPPORTED_CODE)]
    }
    program = make_library("run", kind="program", needs=["libkernels.so"])
    files = {f".singularity.d/env/{name}": text.encode() for name, text in scripts.items()}
    layer = {**libraries, **files, "app/run": program}
    return OciImage(directory, layer).unpack_bundle() / "rootfs"


def test_apptainer_variables_follow_precedence(tmp_path):
    name = "CUDA_VISIBLE_DEVICES"
    sandbox = make_sandbox(
        tmp_path,
        {
            "10-docker2singularity.sh": f'export {name}="${{{name}:-"0"}}"\n',
            "92-site.sh": "export LD_LIBRARY_PATH=/new\n",
        },
    )

    def list_problem_rules(**variables):
        return run_check(sandbox, "A100", **variables).problem_rules

    assert list_problem_rules(**{name: "-1"}) == []
    assert list_problem_rules(**{f"SINGULARITYENV_{name}": "-1"}) == ["gpu-hidden"]
    assert list_problem_rules(**{f"SINGULARITYENV_{name}": "-1", f"APPTAINERENV_{name}": "0"}) == []
    assert list_problem_rules(APPTAINERENV_PREPEND_LD_LIBRARY_PATH="/old") == ["no-kernel-image"]
    assert list_problem_rules(APPTAINERENV_APPEND_LD_LIBRARY_PATH="/old") == []


@pytest.mark.parametrize(
    "search_path, verdict", [("", "degraded"), ("/opt/lib", "ok"), ("/usr/lib64", "fails")]
)
def test_driver_inside_apptainer_image_depends_on_search_path(tmp_path, search_path, verdict):
    layer = collect_files(install_driver_library(tmp_path / "driver", "470.82.01"), "usr/lib64/")
    layer["app/libkernels.so"] = make_library(code=SUPPORTED_CODE)
    layer[".singularity.d/env/90-environment.sh"] = f"LD_LIBRARY_PATH={search_path}".encode()
    sandbox = OciImage(tmp_path, layer).unpack_bundle() / "rootfs"
    assert run_check(sandbox, "A100", "--driver", "535.104")["verdict"] == verdict
