"""`snapshot -o` overwrites only an empty file or a previous output."""

import json
import subprocess

import pytest

from builders import write_file
from harness import CUVET, run_cuvet


def save_snapshot(path, *arguments):
    return run_cuvet("snapshot", *(arguments or ["--machine-only"]), "-o", path)


@pytest.mark.parametrize("name, text", [("train.py", "print(1)"), ("package.json", '{"a": 1}')])
def test_unrelated_file_is_not_overwritten(tmp_path, name, text):
    path = write_file(tmp_path / name, text)
    (tmp_path / "link").symlink_to(path)
    for output in [path, tmp_path / "link"]:
        result = save_snapshot(output)
        assert result.returncode == 2 and "not a cuvet snapshot" in result.stderr
        assert path.read_text() == text


def test_previous_output_or_empty_file_is_overwritten(tmp_path):
    path = write_file(tmp_path / "saved")
    for output_format, expected_prefix in [("json", "{"), ("markdown", "### cuvet"), ("json", "{")]:
        assert save_snapshot(path, "--machine-only", "--format", output_format).returncode == 0
        assert path.read_text().startswith(expected_prefix)


def test_edited_report_is_not_overwritten(tmp_path):
    path = tmp_path / "report.md"
    save_snapshot(path, "--machine-only", "--format", "markdown")
    write_file(path, path.read_text() + "Rebooted twice.\n")
    assert save_snapshot(path).returncode == 2


def test_read_only_file_is_not_overwritten(tmp_path):
    path = write_file(tmp_path / "saved.json")
    path.chmod(0o444)
    result = save_snapshot(path)
    assert result.returncode == 2 and "permission denied" in result.stderr
    assert path.read_text() == ""


def test_input_file_is_not_overwritten_through_hard_link(tmp_path):
    path = tmp_path / "saved.json"
    save_snapshot(path)
    (tmp_path / "other.json").hardlink_to(path)
    result = save_snapshot(tmp_path / "other.json", path, "--format", "markdown")
    assert result.returncode == 2 and "it is the input file" in result.stderr


def test_dangling_symlink_target_is_created(tmp_path):
    (tmp_path / "link").symlink_to("saved.json")
    assert save_snapshot(tmp_path / "link").returncode == 0
    assert json.loads((tmp_path / "saved.json").read_text())["format"] == "cuvet-snapshot"


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_descriptor_path_is_written_as_stream(tmp_path, path):
    script = f'{{ echo before; "$0" snapshot --machine-only -o {path}; echo after; }} > job.log'
    subprocess.run(["sh", "-c", script, CUVET], cwd=tmp_path, check=True)
    first, *snapshot, last = (tmp_path / "job.log").read_text().splitlines()
    assert (first, last) == ("before", "after") and json.loads("".join(snapshot))["schema"] == 1
