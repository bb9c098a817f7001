"""Replays results recorded from real drivers. docs/gpu-validation.md describes the recording."""

import json
import lzma
import subprocess
import tarfile

import pytest

import fatbins
import fault_injection
from builders import make_fatbin
from context import map_parallel
from harness import CUVET, IS_SANITIZED, REPOSITORY_ROOT

RECORDINGS = sorted(REPOSITORY_ROOT.glob("tests/recordings/*"))
pytestmark = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)


def load_recording(recording):
    return json.loads(lzma.decompress((recording / "answers.json.xz").read_bytes()))


def run_check_json(*arguments, variables):
    """Skips the harness's mount namespace, which --gpu and snapshot targets do not need."""
    command = [CUVET, "check", *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, env=variables, capture_output=True).stdout)


def test_predicted_image_matches_driver_selection(recording, tmp_path):
    with tarfile.open(recording / "fatbins.tar.xz") as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    target, driver = recording.name.split("-")
    recorded = load_recording(recording)["fatbins"]
    cases = [
        (name, variables, result)
        for name, results in recorded["results"].items()
        for variables, result in zip(recorded["variables"], results, strict=True)
    ]
    # Sanitizer start-up cost would make the full set take minutes.
    cases = cases[:: 10 if IS_SANITIZED else 1]

    def matches_recording(case):
        name, variables, result = case
        return fatbins.matches_driver(
            result,
            run_check_json(
                tmp_path / name, "--gpu", target, "--driver", driver, variables=variables
            ),
        )

    assert len(cases) > 200
    assert [
        case
        for case, matches in zip(cases, map_parallel(matches_recording, cases), strict=True)
        if not matches
    ] == []


@pytest.mark.parametrize("with_probe_results", [True, False], ids=["observed", "predicted"])
def test_injected_faults_match_driver_results(recording, tmp_path, with_probe_results):
    """Without probe results, cuvet must predict the cuInit result from files and variables."""
    mismatches = []
    for fault in load_recording(recording)["faults"]:
        if not with_probe_results:
            fault["snapshot"]["machine"]["answers"] |= {"cuda": {"end": "not-made"}, "shown": []}
        (tmp_path / "saved.json").write_text(json.dumps(fault["snapshot"]))
        report = run_check_json(tmp_path / "saved.json", variables={})
        if not with_probe_results and report["verdict"] == "unknown":
            report["verdict"] = "ok"  # no failure was predicted
        if not fault_injection.matches_driver(fault, report):
            mismatches.append((fault["name"], fault["driver"], report["findings"][:1]))
    assert mismatches == []


def test_jit_estimate_is_consistent_with_measurements(recording, tmp_path):
    summary = json.loads((recording / "summary.json").read_text())
    for measured in summary["jit"]:
        (tmp_path / "big.fatbin").write_bytes(
            make_fatbin("compute_75", size=measured["ptx_bytes"] * 20)
        )
        duration_note, cache_note = run_check_json(
            tmp_path / "big.fatbin", "--gpu", "H100", variables={}
        )["findings"][0]["notes"]
        assert 0.5 < int(duration_note.split()[-2]) / (measured["seconds"] * 20) < 2
        assert int(float(cache_note.split()[5])) << 20 > measured["cache_bytes"] * 20
