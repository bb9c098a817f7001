"""`snapshot`, and `check` and `diff` on snapshot files."""

import json
import lzma
import shutil

import pytest

from builders import build_compiler, build_elf, write_file
from harness import REPOSITORY_ROOT, run_check, run_cuvet
from machines import Machine, build_driver_stub


def test_snapshot_reproduces_machine_findings(tmp_path, venv):
    machine = Machine(tmp_path, ["A100"]).remove("/dev/nvidia-uvm")
    old = build_elf(tmp_path / "old/libnvJitLink.so.12", exports=["__nvJitLinkCreate_12_1"]).parent
    expected = machine.run_check(venv.install_torch(), LD_LIBRARY_PATH=old)
    assert expected.problem_rules == ["uvm-unavailable", "library-conflict"]
    snapshot = machine.save_snapshot(venv, LD_LIBRARY_PATH=old)
    assert run_check(venv, None, "--machine", snapshot, LD_LIBRARY_PATH=old) == expected
    shutil.rmtree(venv.prefix)
    shutil.rmtree(old)
    assert run_check(snapshot, None) == expected
    assert run_check(snapshot, "5090").problem_rules[0] == "no-kernel-image"
    assert run_check(snapshot, None, "--machine-only").problem_rules == ["uvm-unavailable"]


def test_machine_snapshot_supplies_variables_and_driver(machine, tmp_path, venv):
    venv.install_torch()
    assert (
        run_check(
            venv, None, "--machine", machine.save_snapshot(), CUDA_VISIBLE_DEVICES=""
        ).verdict_and_rules
        == "ok"
    )
    hidden = run_check(
        venv, None, "--machine", machine.save_snapshot(CUDA_VISIBLE_DEVICES="", TEST_VISIBLE="")
    )
    assert (
        hidden.verdict_and_rules == "fails gpu-hidden"
        and hidden.first_finding["fixes"][0]["checked"]
    )
    snapshot = machine.save_snapshot(
        LD_LIBRARY_PATH=build_driver_stub(tmp_path / "stubs/libcuda.so.1")
    )
    assert run_check(venv, None, "--machine", snapshot).verdict_and_rules == "fails stub-driver"


def test_snapshot_directory_gives_verdict_per_machine(machine, tmp_path, venv):
    (tmp_path / "nodes").mkdir()
    machine.save_snapshot(name="nodes/a.json")
    machine.save_snapshot(name="nodes/b.json", TEST_cuInit=802)
    write_file(tmp_path / "nodes/c.json", "{")
    report = run_check(venv.install_torch(), None, "--machine", tmp_path / "nodes")
    assert [m["verdict"] for m in report["machines"]] == ["ok", "fails", "unknown"]


def test_snapshot_contains_no_secret(machine, conda, tmp_path):
    write_file(conda.prefix / "etc/conda/activate.d/keys.sh", "export HF_TOKEN=secret1\n")
    write_file(tmp_path / "bin/secret2-project")
    snapshot = machine.save_snapshot(
        conda.install_torch(),
        NVIDIA_API_KEY="secret3",
        PATH=tmp_path / "bin",
        XLA_FLAGS="--dump=https://me:secret4@example.org/x",
    ).read_text()
    assert "secret" not in snapshot.replace(tmp_path.name, "")
    assert "example.org" in snapshot


def test_markdown_snapshot_redacts_user_and_host_names(machine, tmp_path, venv):
    home = tmp_path / "ada"
    home.mkdir()
    environment = venv.install_torch().prefix.rename(home / "venv")
    machine.remove("/dev/nvidia-uvm")
    variables = {"HOME": home, "USER": "ada", "PATH": "/scratch/ada/bin:/home/grace/bin:/x/```"}
    result = machine.run_cuvet("snapshot", environment, "--format", "markdown", **variables)
    assert "uvm-unavailable" in result.stdout and "/home/USER/venv" in result.stdout
    assert "````text" in result.stdout
    for name in ["ada/", "grace", "gpu034", "cluster.example"]:
        assert name not in result.stdout


@pytest.mark.parametrize(
    "corrupt, expected_text",
    [
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "from a newer cuvet"),
        (lambda text: text[: len(text) // 2], "truncated"),
        (
            lambda text: text.replace('"listed": true', '"listed": "yes"'),
            "corrupt snapshot: machine: gpus: listed",
        ),
        (lambda text: text.replace('"access": "open"', '"access": "ajar"'), "corrupt snapshot"),
        (lambda text: text.replace('"machine":', '"other":'), "corrupt snapshot"),
        (lambda text: "", "empty"),
        (lambda text: "[" * 100000, "corrupt snapshot"),
        (lambda text: '{"name": "a package"}', "not a snapshot"),
    ],
)
def test_invalid_snapshot_exits_2(machine, corrupt, expected_text):
    snapshot = machine.save_snapshot()
    snapshot.write_text(corrupt(snapshot.read_text()))
    for arguments in [[snapshot], ["--machine", snapshot]]:
        result = run_cuvet("check", *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert expected_text in result.stderr


def test_snapshot_with_bom_and_crlf_is_read(machine, tmp_path):
    text = json.dumps(json.loads(machine.save_snapshot().read_text()), indent=4)
    (tmp_path / "pasted.txt").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert run_check(tmp_path / "pasted.txt", None).verdict_and_rules == "ok"


def test_snapshot_write_error_exits_2(tmp_path):
    result = run_cuvet("snapshot", "--machine-only", "-o", tmp_path / "no/such.json")
    assert result.returncode == 2 and "cannot write" in result.stderr


def test_diff_lists_relevant_changes_first(tmp_path, venv):
    machine = Machine(tmp_path, ["A100"])
    before = machine.save_snapshot(venv.install_jax(), name="before.json")
    venv.write_dist_info("requests", "2.31.0", "requests")
    old = build_compiler(tmp_path / "old/ptxas", "10.1").parent
    machine.kernel_release = "6.8.0-46-generic"
    after = machine.save_snapshot(venv, name="after.json", PATH=old)
    result = run_cuvet("diff", before, after, "--format", "json")
    report = json.loads(result.stdout)
    assert (report["before"], report["verdict"], result.returncode) == ("ok", "fails", 1)
    assert [finding["rule"] for finding in report["new_findings"]] == ["compiler-too-old"]
    assert [(change["what"], change["matters"]) for change in report["changes"]] == [
        ("PATH", True), ("ptxas for jaxlib", True), ("kernel", False), ("requests", False),
    ]  # fmt: skip
    assert f"added {old}" in run_cuvet("diff", before, after).stdout
    assert "resolved[compiler-too-old]" in run_cuvet("diff", after, before).stdout
    assert run_cuvet("diff", before, before).stdout == "ok -> ok; none of the facts differs\n"


@pytest.mark.parametrize(
    "path",
    sorted(REPOSITORY_ROOT.glob("tests/fixtures/snapshots/*.json.xz")),
    ids=lambda path: path.name,
)
def test_every_snapshot_format_version_is_readable(path, tmp_path):
    """Each file name has the expected verdict and rules. Never regenerate these fixtures."""
    (tmp_path / "old.json").write_bytes(lzma.decompress(path.read_bytes()))
    assert (
        run_check(tmp_path / "old.json", None).verdict_and_rules.split()
        == path.name.split(".")[1:-2]
    )
