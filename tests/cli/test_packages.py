"""Wheels, conda packages and plain archives, and release checks in CI."""

import bz2
import json
import lzma
import os
import struct
import subprocess
import zipfile

import pytest

from archives import collect_files, make_library, make_tar, write_wheel
from browser import render_in_browser
from builders import FIXTURES, make_fatbin, write_file
from harness import CUVET, require_user_namespaces, run_check, run_cuvet

MODULE = "ops/_C.cpython-311-x86_64-linux-gnu.so"
LARGE_SECTIONS = {".padding": bytes(6 << 20)}


def write_ops_wheel(directory, code="sm_75 sm_80", version="1.0", requires=(), **options):
    return write_wheel(
        directory, "ops", {MODULE: make_library(code=code, **options)}, version, requires
    )


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def compress_zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def make_dll(code, imported="kernel32.dll"):
    """Returns a PE file with a GPU code section and an import table that names `imported`."""
    address = 0x1000
    imports = struct.pack("<12xI24x", address + 40) + imported.encode() + b"\0"
    header = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0"
    header += struct.pack("<HH12xHH", 0x8664, 2, 240, 0x2022)
    header += struct.pack("<H118xI116x", 0x20B, address)
    header += struct.pack("<8sIIII16x", b".idata", len(imports), address, len(imports), 512)
    header += struct.pack("<8sIIII16x", b".nv_fatb", len(code), 2 * address, len(code), 1024)
    return header.ljust(512, b"\0") + imports.ljust(512, b"\0") + code


CONDA_INDEX = {"info/index.json": b'{"name": "ops", "version": "1.0", "depends": ["python"]}'}
PACKAGE_WRITERS = {
    "wheel": lambda directory, lib: write_wheel(directory, "ops", {"ops/libops.so": lib}),
    "wheel-data": lambda directory, lib: write_wheel(
        directory, "ops", {"ops-1.0.data/platlib/libops.so": lib}
    ),
    "conda": lambda directory, lib: write_zip(
        directory / "ops-1.0-0.conda",
        {
            "info-ops.tar.zst": compress_zstd(make_tar(CONDA_INDEX)),
            "pkg-ops.tar.zst": compress_zstd(make_tar({"lib/libops.so": lib})),
        },
    ),
    "bz2": lambda directory, lib: write_file(
        directory / "ops-1.0-0.tar.bz2",
        bz2.compress(make_tar({**CONDA_INDEX, "lib/libops.so": lib})),
    ),
    "tar": lambda directory, lib: write_file(
        directory / "ops.tar", make_tar({"./ops/libops.so": lib})
    ),
    "xz": lambda directory, lib: write_file(
        directory / "ops", lzma.compress(make_tar({"libops.so": lib}))
    ),
    "zip": lambda directory, lib: write_zip(directory / "ops.zip", {"libops.so": lib}),
}


@pytest.mark.parametrize("kind", PACKAGE_WRITERS)
def test_each_package_kind_is_evaluated_and_truncation_is_unknown(tmp_path, kind):
    package = PACKAGE_WRITERS[kind](tmp_path, make_library(code="sm_75 sm_80"))
    assert run_check(package, "A100").verdict_and_rules == "ok"
    assert run_check(package, "H100").verdict_and_rules == "fails no-kernel-image"
    files = json.loads(run_cuvet("inspect", package, "--format", "json").stdout)["files"]
    assert [row["target"] for row in files[0]["code"]] == ["sm_75", "sm_80"]
    data = package.read_bytes()
    for tenths in [3, 6]:
        package.write_bytes(data[: len(data) * tenths // 10])
        assert run_check(package, "A100").verdict_and_rules == "unknown"


def test_windows_wheel_is_evaluated(tmp_path):
    package = write_wheel(
        tmp_path, "ops", {"ops/ops.dll": make_dll(make_fatbin("sm_80"))}, tag="py3-none-win_amd64"
    )
    assert run_check(package, "A100").verdict_and_rules == "ok"
    assert run_check(package, "T4").verdict_and_rules == "fails no-kernel-image"


def test_imported_dll_sets_lowest_driver(tmp_path):
    files = {"ops/ops.dll": make_dll(make_fatbin("sm_80"), "cublas64_13.dll")}
    package = write_wheel(tmp_path, "ops", files, tag="py3-none-win_amd64")
    assert run_check(package, "A100", "--driver", "580").verdict_and_rules == "ok"
    assert run_check(package, "A100", "--driver", "570").verdict_and_rules == "fails driver-too-old"


def test_html_matrix_matches_finding_with_jit_disabled(tmp_path):
    path = write_file(tmp_path / "kernels.fatbin", make_fatbin("compute_75"))
    arguments = ["check", path, "--gpu", "A100", "--format", "html"]
    assert "△ JIT" in run_cuvet(*arguments).stdout
    page = run_cuvet(*arguments, CUDA_DISABLE_PTX_JIT=1).stdout
    assert "✗ none" in page and "△ JIT" not in page


def test_reports_name_config_file(tmp_path):
    write_file(tmp_path / "cuvet.toml", 'gpus = ["A100"]')
    package = write_ops_wheel(tmp_path)
    for output_format in ["text", "json", "markdown", "html"]:
        assert (
            "cuvet.toml"
            in run_cuvet("check", package, "--format", output_format, cwd=tmp_path).stdout
        )
    assert run_check(package, "A100")["config"] is None


def test_tool_table_in_comment_is_ignored(tmp_path):
    package = write_ops_wheel(tmp_path)
    write_file(tmp_path / "pyproject.toml", "# [tool.cuvet]\n[project]\n")
    assert run_check(package, "A100", cwd=tmp_path)["config"] is None
    write_file(tmp_path / "cuvet.toml", '# Moved from [tool.cuvet]\ngpus = ["K80"]\n')
    assert run_check(package, None, cwd=tmp_path).verdict_and_rules == "fails no-kernel-image"


def test_config_does_not_override_snapshot_machine(machine, tmp_path):
    machine.remove("dev/nvidia-uvm", "sys/module/nvidia_uvm")
    snapshot = machine.save_snapshot()
    expected = run_check(snapshot, None)
    write_file(tmp_path / "cuvet.toml", 'gpus = ["T4"]\ndriver = 580')
    report = run_check(snapshot, None, cwd=tmp_path)
    assert expected["verdict"] == "fails" and report["machines"] == expected["machines"]


@pytest.mark.parametrize("sections", [{}, LARGE_SECTIONS])
def test_flipped_bit_is_reported_as_corruption(tmp_path, sections):
    package = write_ops_wheel(tmp_path, sections=sections)
    assert run_check(package, "A100").verdict_and_rules == "ok"
    data = bytearray(package.read_bytes())
    data[500] ^= 1
    package.write_bytes(data)
    report = run_check(package, "A100")
    assert report.verdict_and_rules == "unknown" and "corrupt zip" in report["unchecked"][0]["why"]


def test_requirement_in_wheel_description_is_ignored(tmp_path):
    # The blank line ends the headers. This torch release has no code for the GPU.
    requirement = "numpy\n\nRequires-Dist: torch==2.8.0"
    package = write_ops_wheel(tmp_path, "sm_61", requires=[requirement])
    assert run_check(package, "1080ti").verdict_and_rules == "ok"


def test_library_from_declared_dependency_is_not_missing(tmp_path):
    package = write_ops_wheel(
        tmp_path, "sm_61 sm_80", needs=["libcublas.so.12"], requires=["nvidia-cublas-cu12"]
    )
    assert run_check(package, "A100").verdict_and_rules == "ok"


def test_pinned_requirement_resolves_from_catalogue_or_given_wheel(tmp_path, venv):
    package = write_ops_wheel(tmp_path, "sm_61 sm_80", requires=["torch==2.8.0"])
    assert run_check(package, "A100").verdict_and_rules == "ok"
    assert run_check(package, "1080ti").verdict_and_rules == "fails no-kernel-image"
    venv.install_torch("2.8.0", code="sm_61 sm_80")
    torch_wheel = write_wheel(
        tmp_path, "torch", collect_files(venv.site_packages / "torch", "torch/"), "2.8.0"
    )
    assert run_check(package, "1080ti", torch_wheel).verdict_and_rules == "ok"


def test_path_traversal_entries_write_no_files(tmp_path):
    working_directory = tmp_path / "a/b"
    entries = {name: make_library(code="sm_80") for name in ["../x.so", f"{tmp_path}/y.so"]}
    archives = [
        write_file(working_directory / "odd.tar", make_tar(entries)),
        write_zip(working_directory / "odd.zip", entries),
    ]
    for archive in archives:
        assert (
            run_check(
                archive, "A100", cwd=working_directory, TMPDIR=working_directory
            ).verdict_and_rules
            == "ok"
        )
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(archives)


def test_archive_over_limits_is_rejected(tmp_path):
    long_name = write_file(tmp_path / "long.tar", make_tar({"a/" * 3000 + "x.so": b""}))
    assert "exceeds 4096 bytes" in run_check(long_name, "A100")["unchecked"][0]["why"]
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.so", b"x")
        archive.filelist[0].file_size = 1 << 40
    assert "256 GiB" in run_check(tmp_path / "bomb.zip", "A100")["unchecked"][0]["why"]


def test_impossible_zip_entry_size_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "small.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.so", b"x")
        archive.filelist[0].file_size = 64 << 20
    assert (
        "is impossible for archive size"
        in run_check(tmp_path / "small.zip", "A100")["unchecked"][0]["why"]
    )


def test_full_tmpdir_is_reported(tmp_path):
    require_user_namespaces()
    package = write_ops_wheel(tmp_path / "dist", sections=LARGE_SECTIONS)
    (tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=1m none "$TMPDIR" && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", CUVET, "check", package, "--gpu", "A100"]
    variables = {**os.environ, "TMPDIR": str(tmp_path / "small")}
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.returncode == 3 and "no space left on device; set TMPDIR" in result.stdout


def test_strict_exits_1_on_jit_warning(tmp_path):
    package = write_ops_wheel(tmp_path, "sm_75 compute_75")
    assert run_cuvet("check", package, "--gpu", "7.5", "--gpu", "A100").returncode == 0
    assert run_cuvet("check", package, "--gpu", "7.5", "--gpu", "A100", "--strict").returncode == 1


@pytest.mark.parametrize("name, table", [("cuvet.toml", ""), ("pyproject.toml", "tool.cuvet")])
def test_config_file_supplies_gpus_and_waivers(tmp_path, name, table):
    files = {
        "ops/libmain.so": make_library(code="sm_75 sm_80"),
        "ops/libfast.so": make_library(code="sm_80"),
    }
    package = write_wheel(tmp_path, "ops", files)
    settings = (f"[{table}]\n" if table else "") + 'gpus = [7.5, "A100"]\ndriver = 525\n'
    waiver = f'[[{table}{"." if table else ""}waive]]\nfile = "libfast*"\ngpus = "%s"\n'
    for text, verdict in [("", "degraded"), (waiver % "T4", "ok"), (waiver % "V100", "degraded")]:
        write_file(tmp_path / name, settings + text)
        assert run_check(package, None, cwd=tmp_path)["verdict"] == verdict
    write_file(tmp_path / name, settings + "gups = 1\n")
    result = run_cuvet("check", package, cwd=tmp_path)
    assert result.returncode == 2 and name in result.stderr and "gups" in result.stderr


def test_diff_reports_dropped_gpus_driver_and_size(tmp_path):
    old = write_ops_wheel(tmp_path, "sm_70 sm_80", runtime="11.8")
    new = write_ops_wheel(tmp_path, "sm_80 sm_90", "2.0", runtime="12.4")
    changes = json.loads(run_cuvet("diff", old, new, "--format", "json").stdout)["changes"]
    changes = {change["what"].split(" (")[0]: change for change in changes}
    assert (changes["sm_70"]["after"], changes["sm_70"]["matters"]) == ("none", True)
    assert (
        changes["minimum driver"]["after"].startswith("525")
        and changes["minimum driver"]["matters"]
    )
    assert changes["size of sm_90"]["before"] is None and not changes["sm_90"]["matters"]


def test_targets_matching_no_requested_gpu_are_listed_as_unused(tmp_path):
    report = run_check(
        write_ops_wheel(tmp_path, "sm_50 sm_80 sm_86 compute_86"), "A100", "--gpu", "4090"
    )
    assert [row["target"] for row in report["unused_targets"]] == ["sm_50"]


@pytest.mark.parametrize("name", ["lz4.fatbin", "suffixes.fatbin", "sm_86.cubin"])
def test_kernels_are_listed_with_their_size_for_each_target(name):
    result = run_cuvet("inspect", FIXTURES / name, "--kernels", "--gpu", "K80", "--format", "json")
    file = json.loads(result.stdout)["files"][0]
    (kernel,) = file["kernels"]
    assert "saxpy" in kernel["name"] and kernel["lacking_on"] and min(kernel["bytes"].values()) > 0
    assert set(kernel["bytes"]) == {row["target"] for row in file["code"]}


def test_html_matrix_has_text_labels_and_escapes_names(tmp_path):
    unsafe_name = "<img src=x>\x1b[2J.so"
    files = {
        f"ops/{unsafe_name}": make_library(code="sm_80"),
        "ops/libptx.so": make_library(code="compute_75"),
    }
    arguments = ["check", write_wheel(tmp_path, "ops", files), "--gpu", "T4", "--gpu", "A100"]
    page = render_in_browser(run_cuvet(*arguments, "--format", "html").stdout, tmp_path)
    assert [row[1:] for row in page.rows[1:]] == [
        ["✗ fails", "△ degraded"], ["✗ none", "✓ native"], ["△ JIT", "△ JIT"],
    ]  # fmt: skip
    assert "<img src=x>" in page.text and "error[no-kernel-image]" in page.text
    assert not page.tags & {"img", "script", "link"}
    assert "\x1b" not in run_cuvet(*arguments).stdout


def test_needed_runtime_sets_lowest_driver(tmp_path):
    package = write_ops_wheel(tmp_path, needs=["libcudart.so.12"])
    assert run_check(package, "A100", "--driver", "470").verdict_and_rules == "fails driver-too-old"
    assert run_check(package, "A100", "--driver", "525").verdict_and_rules == "ok"


def test_wheel_with_framework_selected_variants_is_evaluated(tmp_path):
    builds = {
        "cpu": make_library(),
        "cuda118": make_library(code="sm_80"),
        "cuda124": make_library(code="sm_80"),
    }
    files = {f"bitsandbytes/libbitsandbytes_{name}.so": code for name, code in builds.items()}
    package = write_wheel(
        tmp_path, "bitsandbytes", {"bitsandbytes/__init__.py": "", **files}, "0.45.0"
    )
    assert run_check(package, "A100").verdict_and_rules == "ok"
    assert run_check(package, "T4").verdict_and_rules == "fails no-kernel-image"


def test_compiler_wheel_is_evaluated_by_ptxas(tmp_path, venv):
    venv.install_toolkit_wheel("11.8")
    write_file(
        venv.site_packages / "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so", make_library("libnvvm.so")
    )
    venv.write_dist_info("nvidia-cuda-nvcc-cu11", "11.8.89", "nvidia")
    files = collect_files(venv.site_packages / "nvidia", "nvidia/")
    for target in [venv, write_wheel(tmp_path, "nvidia-cuda-nvcc-cu11", files, "11.8.89")]:
        assert run_check(target, "H100").verdict_and_rules == "ok"
        assert run_check(target, "5090").verdict_and_rules == "fails compiler-too-old"
