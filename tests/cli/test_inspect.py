import json
import struct
import subprocess

import pytest

from builders import FIXTURES, build_elf, make_fatbin, make_runtime_sections, write_file
from harness import REPOSITORY_ROOT, count_images, run_cuvet, run_inspect

SAXPY = REPOSITORY_ROOT / "examples/saxpy.fatbin"


@pytest.mark.parametrize(
    "name, targets",
    [
        ("suffixes.fatbin", ["sm_90a", "sm_100f", "compute_90a"]),
        ("lz4.fatbin", ["sm_86", "compute_86"]),
        ("lto.fatbin", ["lto_80"]),
        ("sm_86.cubin", ["sm_86"]),
        ("sm_90a.cubin", ["sm_90a"]),
        ("sm_120f.cubin", ["sm_120f"]),
        ("cuda12_sm_61.cubin", ["sm_61"]),
        ("cuda12_sm_90a.cubin", ["sm_90a"]),
        ("compute_80.ptx", ["compute_80"]),
    ],
)
def test_nvcc_outputs_list_expected_targets(name, targets):
    assert [row["target"] for row in run_inspect(FIXTURES / name)["code"]] == targets


def test_support_table_lists_code_kind_and_lowest_driver():
    rows = {row["compute_capability"]: row for row in run_inspect(SAXPY)["served"]}
    assert [rows[cc]["code"] for cc in ["7.0", "7.5", "8.9", "9.0"]] == [
        "none",
        "native",
        "native",
        "jit",
    ]
    assert rows["8.9"]["lowest_driver"] == "580"
    assert rows["9.0"]["lowest_driver"] == "580.65.06"


@pytest.mark.parametrize("kind", ["program", "library", "object"])
def test_images_are_counted_in_each_elf_kind(tmp_path, kind):
    path = build_elf(
        tmp_path / "file",
        code=make_fatbin("sm_80 compute_80") + bytes(8) + make_fatbin("sm_80"),
        kind=kind,
    )
    assert count_images(path) == {(".nv_fatbin", "sm_80"): 2, (".nv_fatbin", "compute_80"): 1}


def test_images_are_counted_in_static_library(tmp_path):
    members = [
        build_elf(tmp_path / f"a_long_member_name_{t}.o", code=t, kind="object")
        for t in ["sm_70", "sm_80"]
    ]
    subprocess.run(["ar", "rcs", tmp_path / "libk.a", *members], check=True)
    assert count_images(tmp_path / "libk.a") == {
        (".nv_fatbin", "sm_70"): 1,
        (".nv_fatbin", "sm_80"): 1,
    }


def test_code_embedded_in_data_sections_is_found(tmp_path):
    cubin, ptx = (
        (FIXTURES / "sm_90a.cubin").read_bytes(),
        (FIXTURES / "compute_80.ptx").read_bytes(),
    )
    decoys = (
        b"\x7fELF not one .version 1.0 of a manual \x50\xed\x55\xba\x01\x00\x10\x00" + b"\xff" * 9
    )
    sections = {
        ".rodata": decoys + cubin + b"?" + ptx + b"\0",
        ".blob": b"odd" + SAXPY.read_bytes(),
    }
    assert count_images(build_elf(tmp_path / "libk.so", sections=sections)) == {
        (".rodata", "sm_90a"): 1,
        (".rodata", "compute_80"): 1,
        (".blob", "sm_75"): 1,
        (".blob", "sm_80"): 1,
        (".blob", "compute_80"): 1,
    }


def test_fatbins_across_scan_chunk_boundaries_are_counted_once(tmp_path):
    """Uncompressed cubins are not counted twice, and headers that span two chunks are found."""
    data = b"".join(SAXPY.read_bytes() + b"-" * (i % 700) for i in range(3000))
    assert (
        count_images(build_elf(tmp_path / "libk.so", sections={".blob": data}))[".blob", "sm_80"]
        == 3000
    )


def test_elf_without_section_table_is_scanned_by_segment(tmp_path):
    path = build_elf(tmp_path / "libk.so", code="sm_80")
    data = bytearray(path.read_bytes())
    data[0x28:0x30], data[0x3C:0x40] = bytes(8), bytes(4)
    path.write_bytes(data)
    assert count_images(path) == {("(segment)", "sm_80"): 1}


def test_unknown_entry_kind_is_kept(tmp_path):
    (tmp_path / "k.fatbin").write_bytes(make_fatbin("sm_130", kind=64))
    assert run_inspect(tmp_path / "k.fatbin")["code"][0]["kind"] == "kind-64"


def test_static_runtime_version_is_detected(tmp_path):
    assert (
        run_inspect(build_elf(tmp_path / "app", code="sm_80", runtime="11.8", kind="program"))[
            "cuda_runtime"
        ]
        == "11.8"
    )


def test_static_runtime_version_is_detected_on_aarch64(tmp_path):
    getter = struct.pack("<4I", 0x52800002 | 12040 << 5, 0x52800000, 0xB9000022, 0xD65F03C0)
    path = build_elf(
        tmp_path / "libk.so", sections={**make_runtime_sections("12.4"), ".text": getter * 2}
    )
    data = bytearray(path.read_bytes())
    data[18:20] = struct.pack("<H", 183)
    path.write_bytes(data)
    assert (run_inspect(path)["cpu"], run_inspect(path)["cuda_runtime"]) == ("aarch64", "12.4")


def test_library_version_is_not_mistaken_for_runtime_version(tmp_path):
    sections = make_runtime_sections("12.4")
    sections[".text"] += make_runtime_sections("11.3")[".text"][:9]
    assert run_inspect(build_elf(tmp_path / "libk.so", sections=sections))["cuda_runtime"] == "12.4"


def test_file_without_gpu_code_exits_0(tmp_path):
    result = run_cuvet("inspect", build_elf(tmp_path / "libplain.so"))
    assert (result.returncode, "no GPU code" in result.stdout) == (0, True)


def test_needed_runtime_sets_lowest_driver(tmp_path):
    path = build_elf(tmp_path / "libkernels.so", code="sm_80", needs=["libcudart.so.13"])
    drivers = {
        row["compute_capability"]: row["lowest_driver"] for row in run_inspect(path)["served"]
    }
    assert drivers["8.0"].startswith("580")


def rename_kernel(cubin, symbol):
    """Returns `cubin` with a new section name table, in which its only kernel is named `symbol`."""
    cubin = bytearray(cubin)
    table_offset, section_count, names_index = struct.unpack_from("<40xQ12xHH", cubin)
    names_header_offset = table_offset + 64 * names_index
    names_offset, names_size = struct.unpack_from("<24xQQ", cubin, names_header_offset)
    names = cubin[names_offset : names_offset + names_size]
    for header_offset in range(table_offset, table_offset + 64 * section_count, 64):
        (name_offset,) = struct.unpack_from("<I", cubin, header_offset)
        for prefix in [b".text.", b".nv.constant0."]:
            if names.startswith(prefix, name_offset):
                struct.pack_into("<I", cubin, header_offset, len(names))
                names += prefix + symbol.encode() + b"\0"
    struct.pack_into("<QQ", cubin, names_header_offset + 24, len(cubin), len(names))
    return bytes(cubin + names)


def test_long_kernel_name_is_listed_whole_with_its_size(tmp_path):
    def read_kernels(path):
        result = run_cuvet("inspect", path, "--kernels", "--format", "json")
        return json.loads(result.stdout)["files"][0]["kernels"]

    name = "k" * 300
    original = FIXTURES / "sm_86.cubin"
    renamed = write_file(
        tmp_path / "long.cubin", rename_kernel(original.read_bytes(), f"_Z300{name}v")
    )
    (kernel,) = read_kernels(renamed)
    assert (kernel["name"], kernel["bytes"]) == (f"{name}()", read_kernels(original)[0]["bytes"])
