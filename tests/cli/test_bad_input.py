import json
import os
import random
import subprocess

import pytest

from builders import FIXTURES, build_elf, make_fatbin, write_file
from harness import CUVET, REPOSITORY_ROOT, require_user_namespaces, run_check, run_cuvet


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-200])


def overwrite_fatbin(path):
    path.write_bytes(path.read_bytes().replace(make_fatbin("sm_80")[:8], b"garbage!"))


def zero_fatbin(path):
    path.write_bytes(
        path.read_bytes().replace(make_fatbin("sm_80"), bytes(len(make_fatbin("sm_80"))))
    )


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


def make_symlink_loop(path):
    path.unlink()
    path.symlink_to(path.name)


def make_empty(path):
    path.write_bytes(b"")


def make_text(path):
    path.write_text("version https://git-lfs.github.com/spec/v1\n")


CORRUPTIONS = [
    truncate_file,
    overwrite_fatbin,
    zero_fatbin,
    make_fifo,
    make_symlink_loop,
    make_empty,
    make_text,
]


@pytest.mark.parametrize("corrupt", CORRUPTIONS)
def test_corrupt_file_is_unchecked_and_others_are_evaluated(tmp_path, corrupt):
    build_elf(tmp_path / "libgood.so", code="sm_80")
    corrupt(build_elf(tmp_path / "libbad.so", code="sm_80"))
    report = run_check(tmp_path, "A100")
    assert report.verdict_and_rules == "unknown"
    assert [entry["what"] for entry in report["unchecked"]] == ["libbad.so"]
    assert run_check(tmp_path, "V100").verdict_and_rules == "fails no-kernel-image"


@pytest.mark.parametrize("corrupt", CORRUPTIONS)
def test_corrupt_framework_library_is_unknown(venv, corrupt):
    corrupt(venv.install_torch(code="sm_80").site_packages / "torch/lib/libtorch_cuda.so")
    report = run_check(venv, "A100")
    assert report.verdict_and_rules == "unknown"
    assert report["unchecked"][0]["what"].endswith("libtorch_cuda.so")


def test_missing_file_listed_in_record_is_unknown(venv):
    next((venv.install_torch().site_packages / "torch").glob("_C.*")).unlink()
    assert run_check(venv, "A100").verdict_and_rules == "unknown"


def test_unreadable_file_reports_permission_denied(tmp_path):
    require_user_namespaces()
    build_elf(tmp_path / "libgood.so", code="sm_80")
    build_elf(tmp_path / "libbad.so", code="sm_80").chmod(0)
    # In a new user namespace, even root is subject to the file's permission bits.
    command = ["unshare", "-U", CUVET, "check", tmp_path, "--gpu", "A100", "--format", "json"]
    report = json.loads(subprocess.run(command, capture_output=True).stdout)
    assert (report["verdict"], report["unchecked"][0]["why"]) == ("unknown", "permission denied")


def test_fifo_target_exits_3_and_unresolvable_target_exits_2(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for command in ["check", "inspect"]:
        codes = [
            run_cuvet(command, tmp_path / name).returncode for name in ["pipe", "loop", "absent"]
        ]
        assert codes == [3, 2, 2]


def test_directory_symlinks_are_not_followed(tmp_path):
    build_elf(tmp_path / "libk.so", code="sm_80")
    (tmp_path / "again").symlink_to(".")
    assert run_check(tmp_path, "A100").verdict_and_rules == "ok"


def test_corrupt_conda_record_is_unchecked(conda):
    conda.install_torch()
    write_file(conda.prefix / "conda-meta/mystery-1.0-0.json", '{"depends": [')
    assert run_check(conda, "A100")["unchecked"][0]["what"] == "mystery 1.0"


@pytest.mark.parametrize(
    "flags", [["check", "--gpu", "A100", "-v"], ["inspect"], ["check", "--format", "json"]]
)
def test_control_characters_are_escaped_in_output(tmp_path, flags):
    control_characters = "\x1b[2J\x07\u009b\u202e\r"
    build_elf(
        tmp_path / control_characters / f"lib{control_characters}.so",
        code="sm_52",
        needs=[f"libdep{control_characters}.so"],
    )
    result = run_cuvet(*flags, tmp_path)
    assert "2J" in result.stdout
    assert all(c == "\n" or " " <= c <= "~" for c in result.stdout + result.stderr)


def test_fix_command_quotes_shell_metacharacters(tmp_path):
    runtime = build_elf(tmp_path / "$(exit 7)`exit 7`'\"\n/libcudart.so.12")
    build_elf(tmp_path / "app", code="sm_80", needs=[runtime], kind="program")
    assert run_check(tmp_path, "A100").apply_fix()["LD_LIBRARY_PATH"] == str(runtime.parent)


def test_random_corruption_does_not_crash(tmp_path):
    code = (REPOSITORY_ROOT / "examples/saxpy.fatbin").read_bytes() + (
        FIXTURES / "no_kernel.fatbin"
    ).read_bytes()
    data = {".blob": (FIXTURES / "sm_90a.cubin").read_bytes()}
    library = build_elf(
        tmp_path / "libk.so",
        code=code,
        sections=data,
        needs=["libdep.so"],
        exports=list("abcd"),
        runpath="$ORIGIN",
    )
    subprocess.run(
        ["ar", "rc", tmp_path / "libk.a", build_elf(tmp_path / "k.o", code=code, kind="object")],
        check=True,
    )
    rng = random.Random(0)
    for original in [library, tmp_path / "libk.a", *sorted(FIXTURES.glob("*.*"))]:
        original_bytes = original.read_bytes()
        directory = tmp_path / f"corrupt-{original.name}"
        directory.mkdir()
        for index in range(600 if original == library else 60):
            corrupted = bytearray(original_bytes)
            for _ in range(rng.randint(1, 12)):
                offset = rng.choice(
                    [
                        rng.randrange(len(original_bytes)),
                        rng.randrange(min(len(original_bytes), 1500)),
                    ]
                )
                corrupted[offset : offset + 4] = rng.choice(
                    [b"\xff" * 4, bytes(4), rng.randbytes(4), b"\1\0\0\0"]
                )
            (directory / f"{index}{original.suffix}").write_bytes(corrupted)
        for command in [["inspect"], ["check", "--gpu", "A100"]]:
            result = run_cuvet(*command, directory)
            assert (result.returncode in (0, 1, 3), result.stderr) == (True, ""), original


def test_foreign_platform_library_is_not_reported_as_corrupt(venv):
    write_file(venv.install_torch().site_packages / "debugger/attach.so", "MZ, for Windows")
    venv.write_dist_info("debugger", "1.0", "debugger")
    assert run_check(venv, "A100").verdict_and_rules == "ok"
    write_file(venv.site_packages / "debugger/attach.so", "cut")
    assert run_check(venv, "A100").verdict_and_rules == "unknown"


def test_static_library_without_magic_is_unchecked(tmp_path):
    build_elf(tmp_path / "libgood.so", code="sm_80")
    write_file(tmp_path / "libm.a", "GROUP ( libm-2.36.a libmvec.a )\n")
    assert run_check(tmp_path, "A100").verdict_and_rules == "ok"
    make_text(tmp_path / "libbad.a")
    assert [entry["what"] for entry in run_check(tmp_path, "A100")["unchecked"]] == ["libbad.a"]
