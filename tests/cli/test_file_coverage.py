"""Each file with GPU code in a target is evaluated, or named with the reason why it is not."""

import gzip
import json
import os
import resource
import shutil
import subprocess

import pytest

from archives import OciImage, collect_files, make_library, make_tar, run_tool
from builders import FIXTURES, PythonEnvironment, build_elf, make_fatbin, write_file
from harness import CUVET, IS_SANITIZED, run_check

SUPPORTED_CODE, UNSUPPORTED_CODE = "sm_90", "sm_75"


def add_package(environment, name, files, **record_options):
    """`files` maps each path in the package to its GPU code. A name without a dot is a program."""
    write_file(environment.site_packages / name / "__init__.py")
    for path, code in files.items():
        build_elf(
            environment.site_packages / name / path,
            code=code,
            kind="library" if "." in path else "program",
        )
    environment.write_dist_info(name, "1.0", name, **record_options)
    return environment


def list_unchecked(report, affects_verdict):
    return " ".join(
        entry["what"] for entry in report["unchecked"] if entry["decides"] == affects_verdict
    )


@pytest.mark.parametrize("code, expected", [(SUPPORTED_CODE, "ok"), (UNSUPPORTED_CODE, "unknown")])
def test_unsupported_plugin_next_to_program_is_unknown(tmp_path, code, expected):
    build_elf(tmp_path / "tool", kind="program", code=SUPPORTED_CODE)
    build_elf(tmp_path / "plugins/libfilter.so", code=code)
    build_elf(tmp_path / "old.o", kind="object", code=UNSUPPORTED_CODE)
    report = run_check(tmp_path, "H100")
    assert report.verdict_and_rules == expected and "old.o" in list_unchecked(report, False)
    assert ("libfilter.so" in list_unchecked(report, True)) == (code == UNSUPPORTED_CODE)


def test_one_supported_plugin_variant_is_ok(tmp_path):
    build_elf(tmp_path / "tool", kind="program", code=SUPPORTED_CODE)
    build_elf(tmp_path / "cuda_v11/libfilter.so", code=UNSUPPORTED_CODE)
    build_elf(tmp_path / "cuda_v12/libfilter.so", code=SUPPORTED_CODE)
    assert run_check(tmp_path, "H100").verdict_and_rules == "ok"


@pytest.mark.parametrize("code, expected", [(SUPPORTED_CODE, "ok"), (UNSUPPORTED_CODE, "unknown")])
def test_extension_built_in_place_is_evaluated(tmp_path, code, expected):
    add_package(PythonEnvironment(tmp_path / ".venv"), "ops", {"_C.so": SUPPORTED_CODE})
    add_package(PythonEnvironment(tmp_path / "old-venv"), "ops", {"_C.so": UNSUPPORTED_CODE})
    build_elf(tmp_path / "model/_kernels.so", code=code)
    assert run_check(tmp_path, "H100").verdict_and_rules == expected


def test_program_inside_package_is_evaluated(venv):
    add_package(venv, "ops", {"_C.so": SUPPORTED_CODE})
    assert (
        run_check(
            add_package(venv, "engine", {"bin/server": SUPPORTED_CODE}), "H100"
        ).verdict_and_rules
        == "ok"
    )
    add_package(venv, "engine", {"bin/server": UNSUPPORTED_CODE})
    assert run_check(venv, "H100").verdict_and_rules == "fails no-kernel-image"


def test_standalone_fatbins_inside_package_are_evaluated(venv):
    add_package(venv, "ops", {"_C.so": f"{SUPPORTED_CODE} {UNSUPPORTED_CODE} sm_80"})
    for target in [SUPPORTED_CODE, UNSUPPORTED_CODE]:
        write_file(venv.site_packages / f"engine/{target}/kernel.fatbin", make_fatbin(target))
    add_package(venv, "engine", {})
    assert run_check(venv, "H100").verdict_and_rules == "ok"
    assert run_check(venv, "A100").verdict_and_rules == "unknown"


@pytest.mark.parametrize("path", ["copied/_C.so", "copied.cpython-311-x86_64-linux-gnu.so"])
def test_module_without_record_is_root(venv, path):
    add_package(venv, "ops", {"_C.so": SUPPORTED_CODE})
    build_elf(venv.site_packages / path, code=UNSUPPORTED_CODE)
    report = run_check(venv, "H100")
    assert report.verdict_and_rules == "fails no-kernel-image" and report.first_finding[
        "roots"
    ] == ["copied"]


def test_unsupported_framework_dependency_is_reported(venv):
    build_elf(venv.install_torch().site_packages / "vllm/_C.abi3.so", code=SUPPORTED_CODE)
    venv.write_dist_info("vllm", "0.6.0", "vllm", requires=["torch", "attention"])
    report = run_check(add_package(venv, "attention", {"_C.so": UNSUPPORTED_CODE}), "H100")
    assert (
        report.verdict_and_rules == "ok"
        and "vLLM's use of attention" in report.first_finding["summary"]
    )


@pytest.mark.parametrize(
    "first, second, expected",
    [
        ("conv2d.so", "conv3d.so", "fails no-kernel-image"),
        ("head_64.so", "head_96.so", "fails no-kernel-image"),
        ("sm90_64.so", "sm75_32.so", "fails no-kernel-image"),
        ("conv2d_sm90a.so", "conv2d_sm75.so", "ok"),
        ("ops_90.so", "ops_75.so", "ok"),
        ("12.1/ops.so", "11.8/ops.so", "ok"),
        ("ops_cu121_torch2.4.so", "ops_cu118_torch2.1.so", "ok"),
    ],
)
def test_variants_differ_only_in_target_or_release(venv, first, second, expected):
    assert (
        run_check(
            add_package(venv, "ops", {first: SUPPORTED_CODE, second: UNSUPPORTED_CODE}), "H100"
        ).verdict_and_rules
        == expected
    )


def test_builds_for_other_versions_of_a_library_are_variants(venv):
    build_elf(venv.site_packages / "video/libcodec.so.7")
    for number in [6, 7]:
        needs = [f"libcodec.so.{number}"]
        build_elf(
            venv.site_packages / f"video/libcore{number}.so",
            code=SUPPORTED_CODE,
            needs=needs,
            runpath="$ORIGIN",
        )
    assert run_check(add_package(venv, "video", {}), "H100").verdict_and_rules == "ok"


@pytest.mark.parametrize(
    "command, expected",
    [
        (["/app/server"], "fails no-kernel-image"),
        (["/bin/sh", "-c", "exec server --port 80"], "fails no-kernel-image"),
        (["/app/start.sh"], "fails no-kernel-image"),
        (["python"], "ok"),
    ],
)
def test_image_command_is_evaluated_with_its_environment(tmp_path, command, expected):
    layer = collect_files(PythonEnvironment(tmp_path / "venv").install_torch().prefix, "opt/venv/")
    layer["app/server"] = make_library("server", kind="program", code=UNSUPPORTED_CODE)
    layer["app/start.sh"] = b"#!/bin/sh\nserver &\nwait\n"
    image = OciImage(tmp_path / "image", layer, PATH="/opt/venv/bin:/app")
    run_tool(
        "umoci",
        "config",
        "--image",
        image.name,
        *(f"--config.cmd={argument}" for argument in command),
    )
    report = run_check(image, "H100")
    assert report.verdict_and_rules == expected and report.first_finding["roots"] == ["server"]


def test_snapshot_includes_files_outside_environment(machine, tmp_path):
    add_package(PythonEnvironment(tmp_path / "project/.venv"), "ops", {"_C.so": "sm_86"})
    build_elf(tmp_path / "project/_kernels.so", code=UNSUPPORTED_CODE)
    assert (
        run_check(machine.save_snapshot(tmp_path / "project"), None).verdict_and_rules == "unknown"
    )


def test_directory_depth_over_limit_is_unknown(tmp_path):
    build_elf(tmp_path / "tree/libgood.so", code=SUPPORTED_CODE)
    (tmp_path / "tree" / ("d/" * 256)).mkdir(parents=True)
    assert run_check(tmp_path / "tree", "H100").verdict_and_rules == "ok"
    (tmp_path / "tree" / ("d/" * 257)).mkdir()
    assert run_check(tmp_path / "tree", "H100").verdict_and_rules == "unknown"
    archive = write_file(
        tmp_path / "deep.tar",
        make_tar({"d/" * 300 + "libgood.so": make_library(code=SUPPORTED_CODE)}),
    )
    assert "path depth 301 exceeds 256" in run_check(archive, "H100")["unchecked"][0]["why"]


def test_path_longer_than_path_max_is_unchecked(tmp_path):
    build_elf(tmp_path / "libgood.so", code=SUPPORTED_CODE)
    descriptor = os.open(tmp_path, os.O_RDONLY)
    for _ in range(20):
        os.mkdir("d" * 250, dir_fd=descriptor)
        descriptor = os.open("d" * 250, os.O_RDONLY, dir_fd=descriptor)
    assert "path length" in run_check(tmp_path, "H100")["unchecked"][0]["why"]


def run_with_limits(target, limits):
    def set_limits():
        for name, limit in limits.items():
            resource.setrlimit(name, (limit, limit))

    command = [CUVET, "check", target, "--gpu", "H100", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, preexec_fn=set_limits).stdout)


@pytest.mark.parametrize("content", [b"\0", b"log line\n"])
def test_compressed_non_tar_file_is_not_unpacked(tmp_path, content):
    data = content * (8 << 20)
    for compressed in [gzip.compress(data, 1), subprocess.check_output(["zstd"], input=data)]:
        report = run_with_limits(
            write_file(tmp_path / "job", compressed), {resource.RLIMIT_FSIZE: 1 << 20}
        )
        assert "is not a tar archive" in report["unchecked"][0]["why"]


@pytest.mark.skipif(IS_SANITIZED, reason="sanitizers need more address space and time")
def test_many_cubin_directories_stay_within_resource_limits(tmp_path):
    for index in range(5000):
        (tmp_path / str(index)).mkdir()
        shutil.copy(FIXTURES / "sm_86.cubin", tmp_path / f"{index}/kernel{index}.cubin")
    report = run_with_limits(tmp_path, {resource.RLIMIT_CPU: 20, resource.RLIMIT_AS: 2 << 30})
    assert report["verdict"] == "fails" and len(report["roots"]) == 5000
