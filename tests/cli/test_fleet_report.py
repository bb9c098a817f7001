"""Reports for a directory of node snapshots, independent of how it was collected."""

import json
import re
import subprocess

import pytest

from browser import render_in_browser
from builders import write_file
from harness import REPOSITORY_ROOT, run_check, run_cuvet
from machines import Machine


@pytest.fixture
def snapshot_directory(tmp_path):
    healthy = Machine(tmp_path, ["A100"]).save_snapshot().read_text()
    faulty = Machine(tmp_path, ["A100"]).remove("/dev/nvidia-uvm").save_snapshot().read_text()
    for number in range(1, 41):
        text = faulty if number in [4, 7, 34] else healthy
        write_file(tmp_path / f"nodes/gpu{number:03}.json", text.replace("a0a0", f"{number:04}"))
    write_file(
        tmp_path / "nodes/gpu040.json",
        healthy.replace('"x86_64"', '"ppc64le"').replace('"aarch64"', '"ppc64le"'),
    )
    write_file(
        tmp_path / "nodes/unanswered.txt", "\ufeffgpu041 <b>on fire</b>\r\ngpu001\tonce hung\r\n"
    )
    return tmp_path / "nodes"


def test_report_has_entry_per_node_and_deduplicated_findings(snapshot_directory, venv):
    report = run_check(venv.install_torch(), None, "--machine", snapshot_directory)
    assert len(report["machines"]) == 41 and report.problem_rules == ["uvm-unavailable"]
    assert report.first_finding["machines"] == ["gpu004", "gpu007", "gpu034"]
    assert report.first_finding["for_administrator"].startswith("On gpu[004,007,034], ")
    assert (report["fleet"]["failing"], report["fleet"]["unknown"]) == (
        "gpu[004,007,034]",
        "gpu[040-041]",
    )
    assert "/dev/nvidia-uvm" in [row["fact"] for row in report["fleet"]["differences"]]
    assert "CPU is ppc64le" in report["machines"][39]["why_unknown"]


def test_markdown_and_html_list_failing_nodes(snapshot_directory, venv, tmp_path):
    arguments = ["check", venv.install_torch(), "--machine", snapshot_directory, "--format"]
    assert "--exclude=gpu[004,007,034]" in run_cuvet(*arguments, "markdown").stdout
    page = render_in_browser(run_cuvet(*arguments, "html").stdout, tmp_path)
    assert page.rows[:2] == [
        ["Nodes", "Verdict", "uvm-unavailable"],
        ["gpu[004,007,034]", "✗ fails", "✗ found"],
    ]
    assert "<b>on fire</b>" in page.text and "b" not in page.tags


def test_invalid_hostname_is_quoted_in_exclude_flag(snapshot_directory):
    (snapshot_directory / "gpu004.json").rename(snapshot_directory / "a; touch b.json")
    line = re.search(r"--exclude=.*", run_cuvet("check", "--machine", snapshot_directory).stdout)[0]
    assert line == "--exclude='a; touch b,gpu[007,034]'"


def test_init_container_fails_only_on_exit_code_1(tmp_path):
    manifest = (REPOSITORY_ROOT / "examples/kubernetes/pod.yaml").read_text()
    command = json.loads(re.search(r"command: (.*)", manifest)[1])
    for exit_code in range(4):
        write_file(tmp_path / "cuvet", f"#!/bin/sh\nexit {exit_code}\n").chmod(0o755)
        assert subprocess.run(command, env={"PATH": str(tmp_path)}).returncode == (exit_code == 1)
