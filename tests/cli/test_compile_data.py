"""Runs tools/compile_data on edited copies of data/."""

import re
import shutil
import subprocess
import sys

import pytest

from harness import REPOSITORY_ROOT


@pytest.fixture
def data_directory(tmp_path):
    return shutil.copytree(REPOSITORY_ROOT / "data", tmp_path / "data")


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "generated"


def run_generator(data_directory, output_directory):
    return subprocess.run(
        [sys.executable, "-B", "-m", "compile_data", data_directory, output_directory],
        cwd=REPOSITORY_ROOT / "tools",
        capture_output=True,
        text=True,
    )


def replace_first(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.M)
    assert count == 1
    path.write_text(text)


def get_modification_times(output_directory):
    return {path.name: path.stat().st_mtime_ns for path in output_directory.glob("data/*")}


# Each case is a table, a pattern, its replacement, and part of the expected message.
# fmt: off
INVALID_EDITS = {
    "syntax": ("rules", r"^\[\[rule\]\]", "[[rule]", "invalid TOML"),
    "unknown-key": ("rules", "^limits =", "limts =", 'key `limts`: error: unknown key; did you mean "limits"?'),
    "unknown-top-level-key": ("node", "^xids =", "extra = 1\nxids =", "key `extra`: error: unknown key"),
    "missing-key": ("rules", "^summary = .*", "", "key `summary`: error: required key is missing"),
    "empty-array": ("symptoms-code", "^causes = .*", "causes = []", "key `causes`: error: required key is missing or empty"),
    "string-type": ("gpus", 'cc = "3.0"', "cc = 3.0", "key `cc`: error: expected a string, found a number"),
    "integer-type": ("cuda", r"max_gcc = \d+", "max_gcc = true", "expected an integer, found a boolean"),
    "array-type": ("rules", "^subsumes = .*", 'subsumes = "library-missing"', "expected an array, found a string"),
    "item-type": ("gpus", r"pci = \[", 'pci = ["1", ', "key `pci[0]`: error: expected an integer"),
    "row-type": ("gpus", r"^chips = \[", "chips = [1,", "key `chips[0]`: error: expected a table"),
    "map-type": ("frameworks", "^toolkit = .*", "toolkit = 1", "key `search_paths.toolkit`: error: expected an array"),
    "order-type": ("symptoms-code", "^order = .*", 'order = "3"', "key `order`: error: expected an integer"),
    "enumeration": ("symptoms-code", "^causes =", 'kind = "fatal"\ncauses =', 'expected one of secondary, warning, found "fatal"'),
    "token-enumeration": ("images", 'holds = "cuda nvrtc"', 'holds = "cuda nvrct"', 'found "nvrct"'),
    "version-format": ("cuda", 'version = "7.5"', 'version = "v7"', 'expected a version, found "v7"'),
    "target-format": ("releases-torch", 'targets = "', 'targets = "sm90 ', 'found "sm90"'),
    "short-signature": ("symptoms-code", 'text = "[^"]*"', 'text = "short"', "expected 9 or more lower-case characters"),
    "exclusive-keys": ("log_facts", 'name = "gpu",', 'name = "gpu", symptom = "no-device",', "exactly one of the keys `name`, `symptom`"),
    "duplicate-rule": ("rules", '^id = "no-kernel-image"', 'id = "cpu-only-build"', 'duplicate rule id "cpu-only-build"'),
    "duplicate-across-files": ("symptoms-code", "^id = .*", 'id = "no-device"', 'duplicate symptom id "no-device"'),
    "duplicate-pci-id": ("gpus", "0x0fe7", "0x0fe6", "duplicate PCI id"),
    "missing-source": ("node", ', source = "xids"', "", "key `source`: error: required key is missing"),
    "unknown-source": ("node", 'source = "xids"', 'source = "xids absent"', '"absent" is not a key of [sources]'),
    "unknown-rule": ("symptoms-code", r"^causes = \[", 'causes = ["absent", ', 'unknown rule id "absent"'),
    "unknown-symptom": ("causes", r"symptoms = \[", 'symptoms = ["absent", ', 'unknown symptom id "absent"'),
    "unknown-log-fact": ("causes", r"^evidence_facts = \[", 'evidence_facts = ["absent", ', 'unknown log fact id "absent"'),
    "unknown-tag": ("causes", r"required_tags = \[", 'required_tags = ["absent", ', 'unknown tag "absent"'),
    "unknown-rule-tag": ("causes", '"fires:compiler-too-old"', '"fires:absent"', 'unknown tag "fires:absent"'),
    "unknown-node-fix": ("causes", "^node_fix = .*", 'node_fix = "absent"', 'unknown node fix name "absent"'),
    "unknown-library": ("frameworks", r"\bopen = \[", 'open = ["libabsent", ', 'unknown library stem "libabsent"'),
    "unknown-module": ("frameworks", "^extends = .*", 'extends = "absent"', 'unknown framework module "absent"'),
    "unknown-generation": ("gpus", 'cc = "3.0"', 'cc = "3.9"', 'unknown compute capability "3.9"'),
    "unknown-package": ("catalogue", r'pip = \["torch"', 'pip = ["absent"', 'unknown catalogue package "absent"'),
    "subsumption-order": ("rules", "^subsumes = .*", 'subsumes = ["cpu-only-build"]', "must follow the rule that subsumes it"),
    "unrelated-symptom": ("causes", r"symptoms = \[", 'symptoms = ["no-device", ', 'the `causes` of "no-device" omit'),
    "framework-order": ("frameworks", "^extends = .*", 'extends = "cupy"', 'the row of "cupy" must precede'),
    "unrecorded-variable": ("frameworks", r'\bvariable = "', 'variable = "ABSENT_', "is not among the `variables` of node.toml"),
    "unrecorded-template-variable": ("frameworks", r"^toolkit = .*", 'toolkit = ["${PATH|ABSENT}"]', '"ABSENT" is not among'),
    "opens-without-cuda": ("releases-cupy", 'cuda = "8.0", ', "", "key `cuda`: error: required in a row with `opens`"),
    "future-cuda": ("releases-cupy", 'cuda = "8.0"', 'cuda = "99.0"', "99.0 is newer than"),
}
# fmt: on


@pytest.mark.parametrize("case", INVALID_EDITS)
def test_invalid_input_is_rejected(data_directory, output_directory, case):
    table, pattern, replacement, expected_message = INVALID_EDITS[case]
    path = data_directory / f"{table}.toml"
    replace_first(path, pattern, replacement)
    result = run_generator(data_directory, output_directory)
    assert result.returncode == 1
    assert any(str(path) in line and expected_message in line for line in result.stderr.split("\n"))
    assert not output_directory.exists()


def test_error_names_file_row_and_key(data_directory, output_directory):
    path = data_directory / "causes.toml"
    replace_first(path, r'required_tags = \["oldest-gpu"', 'required_tags = ["oldest-gpus"')
    assert run_generator(data_directory, output_directory).stderr == (
        f'{path}: cause[0] "no-kernel-image", weights[1]: key `required_tags[0]`: '
        'error: unknown tag "oldest-gpus"; did you mean "oldest-gpu"?\n'
    )


def test_rule_without_cause_is_rejected(data_directory, output_directory):
    replace_first(
        data_directory / "causes.toml", r'^\[\[cause\]\]\nrule = "ptx-jit-only"(\n.+)*', ""
    )
    stderr = run_generator(data_directory, output_directory).stderr
    assert '"ptx-jit-only": key `id`: error: expected 1 row in causes.toml, found 0' in stderr


def test_unknown_and_missing_files_are_rejected(data_directory, output_directory):
    (data_directory / "gpus.toml").rename(data_directory / "gpu.toml")
    stderr = run_generator(data_directory, output_directory).stderr
    assert "gpu.toml: error: no table in schema.py has this file name" in stderr
    assert "gpus.toml: error: no such file" in stderr


def test_row_edit_rewrites_only_the_source_file(data_directory, output_directory):
    assert run_generator(data_directory, output_directory).returncode == 0
    original_times = get_modification_times(output_directory)
    replace_first(data_directory / "rules.toml", "^summary = .*", 'summary = "edited"')
    assert run_generator(data_directory, output_directory).returncode == 0
    changed_items = get_modification_times(output_directory).items() - original_times.items()
    assert [name for name, _ in changed_items] == ["tables.cpp"]


@pytest.mark.parametrize(("order", "is_first"), [(0, True), (99, False)])
def test_new_file_is_merged_by_order(data_directory, output_directory, order, is_first):
    (data_directory / "symptoms-new.toml").write_text(
        f'order = {order}\nsymptom = [{{ id = "new", summary = "s", causes = ["program-bug"] }}]\n'
    )
    assert run_generator(data_directory, output_directory).returncode == 0
    source = (output_directory / "data/tables.cpp").read_text()
    assert (source.index('.id = "new"') < source.index('.id = "no-device"')) == is_first


def test_strings_are_escaped(data_directory, output_directory):
    replace_first(data_directory / "rules.toml", "^summary = .*", r"""summary = 'a"\\??/é1'""")
    assert run_generator(data_directory, output_directory).returncode == 0
    assert r'"a\"\\\?\?/\303\2511"sv' in (output_directory / "data/tables.cpp").read_text()
