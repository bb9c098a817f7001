"""Input nested deeply enough to overflow the stack, and too large for the fuzz corpus."""

import tarfile

import pytest

from builders import write_file
from harness import run_check, run_cuvet

DEEPLY_NESTED_JSON = "[" * 300_000 + "]" * 300_000


def test_deeply_nested_snapshot_exits_2(tmp_path):
    result = run_cuvet(
        "check", write_file(tmp_path / "saved.json", '{"format": ' + DEEPLY_NESTED_JSON + "}")
    )
    assert result.returncode == 2 and "corrupt snapshot" in result.stderr


@pytest.mark.parametrize("name, key", [("info/index.json", "name"), ("index.json", "manifests")])
def test_deeply_nested_package_or_image_index_is_unchecked(tmp_path, name, key):
    with tarfile.open(tmp_path / "packed.tar", "w") as archive:
        archive.add(write_file(tmp_path / "deep", f'{{"{key}": {DEEPLY_NESTED_JSON}}}'), name)
        if key == "manifests":
            archive.add(write_file(tmp_path / "empty"), "oci-layout")
    assert "corrupt" in run_check(tmp_path / "packed.tar", "A100")["unchecked"][0]["why"]
