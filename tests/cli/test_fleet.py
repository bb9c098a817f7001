"""`fleet` on a real Slurm, run by an unprivileged user whose cuvet is not on a shared path."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from builders import PythonEnvironment, build_elf, write_file
from cluster import Cluster, find_missing_prerequisite
from harness import CUVET, REPOSITORY_ROOT, run_cuvet
from machines import build_driver_stub

CONDITIONS = {
    "gpu002": "noisy",
    "gpu004": "no-uvm",
    "gpu005": "other-model",
    "gpu007": "no-uvm",
    "gpu008": "no-gpu",
    "gpu009": "stopped",
    "gpu010": "full",
    "gpu011": "hangs",
    "gpu012": "garbage",
    "gpu013": "drained",
    "gpu014": "hidden-gpu",
}


@pytest.fixture(scope="module")
def cluster():
    if find_missing_prerequisite():
        pytest.skip(find_missing_prerequisite())
    with Cluster(CONDITIONS) as started:
        started.venv = PythonEnvironment(started.private_directory / "venv").install_torch()
        started.shared_cuvet = shutil.copy(CUVET, started.shared_directory)
        yield started


def get_verdicts(result):
    return {
        machine["name"]: machine["verdict"] for machine in json.loads(result.stdout)["machines"]
    }


def run_fleet(cluster, *arguments, **variables):
    return cluster.run(cluster.shared_cuvet, "fleet", "--format", "json", *arguments, **variables)


def test_report_lists_exactly_the_faulty_nodes(cluster):
    result = cluster.run(cluster.shared_cuvet, "fleet", "venv", "-o", "all", "--deadline", "25s")
    assert result.returncode == 1, result.stderr
    assert re.findall(r"--exclude=\S+", result.stdout) == ["--exclude=gpu[004-005,007-008,014]"]
    assert re.search(r"Not known to work:\s+gpu\[009-013\]", result.stdout)
    assert re.search(r"ok +6 +gpu\[001-003,006,015-016\]: 2 x GeForce RTX 3090", result.stdout)
    assert re.search(r"Differences on gpu\[004,007\]:\n +/dev/nvidia-uvm", result.stdout)
    assert "11 of 16 nodes responded; on those, 7 of 20 GPUs opened" in result.stdout
    assert cluster.list_jobs() == []

    check_arguments = ["check", "venv", "--machine", "all"]
    assert cluster.run(cluster.cuvet_path, *check_arguments).stdout == result.stdout
    report = json.loads(
        cluster.run(cluster.cuvet_path, *check_arguments, "--format", "json").stdout
    )
    assert [machine["name"] for machine in report["machines"]] == cluster.nodes
    reasons = {machine["name"]: machine["why_unknown"] for machine in report["machines"]}
    for node, expected_text in [
        (9, "down"),
        (10, "queued"),
        (11, "hung"),
        (12, "no snapshot"),
        (13, "fan"),
    ]:
        assert expected_text in reasons[f"gpu{node:03}"]
    nodes_by_rule = {finding["rule"]: finding["machines"] for finding in report["findings"]}
    assert nodes_by_rule["uvm-unavailable"] == ["gpu004", "gpu007"]
    assert nodes_by_rule["no-kernel-image"] == ["gpu005"]

    build_elf(cluster.private_directory / "libold.so", code="sm_61 sm_86")
    other = cluster.run(
        cluster.cuvet_path, "check", "libold.so", "--machine", "all", "--format", "json"
    )
    assert get_verdicts(other)["gpu005"] == "ok"


def test_unshared_executable_is_copied_to_nodes_and_removed(cluster):
    result = cluster.run(cluster.cuvet_path, "fleet", "-w", "gpu[002,004]", "--format", "json")
    assert get_verdicts(result) == {"gpu002": "ok", "gpu004": "fails"}
    assert not list(cluster.machines["gpu002"].root.glob("tmp/cuvet*"))


def test_fully_allocated_node_does_not_block_others(cluster):
    result = run_fleet(cluster, "-w", "gpu[001,010,016]", "--jobs", "1", "--deadline", "10")
    assert get_verdicts(result) == {"gpu001": "ok", "gpu010": "unknown", "gpu016": "ok"}
    assert result.returncode == 3 and cluster.list_jobs() == []


def test_all_gpus_flag_opens_every_gpu(cluster):
    report = json.loads(run_fleet(cluster, "-w", "gpu001", "--all-gpus").stdout)
    assert (report["verdict"], report["fleet"]["gpus_opened"]) == ("ok", 2)


def test_nodes_are_evaluated_with_user_variables_not_job_variables(cluster):
    stubs = build_driver_stub(cluster.shared_directory / "stubs/libcuda.so.1")
    job_variables = {"SLURM_JOB_ID": 999, "SLURM_LABELIO": 1, "CUDA_VISIBLE_DEVICES": 5}
    result = run_fleet(
        cluster, "venv", "-w", "gpu001", "-o", "one", LD_LIBRARY_PATH=stubs, **job_variables
    )
    assert [f["rule"] for f in json.loads(result.stdout)["findings"]][:1] == ["stub-driver"]
    assert cluster.run(cluster.cuvet_path, "check", "venv", "--machine", "one").returncode == 0


def test_sigint_cancels_jobs_and_resume_continues(cluster):
    command = [cluster.shared_cuvet, "fleet", "-w", "gpu[001,010,011]", "-o", "cut"]
    with subprocess.Popen(
        [*cluster.get_client_prefix(), *command],
        env=cluster.environment,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        snapshot_path = cluster.private_directory / "cut/gpu001.json"
        cluster.wait_until(lambda: snapshot_path.exists() and len(cluster.list_jobs()) == 2)
        os.killpg(process.pid, signal.SIGINT)
        assert b"--resume cut" in process.stderr.read()
    assert cluster.list_jobs() == []
    assert "--resume" in run_fleet(cluster, "-o", "cut").stderr
    before = snapshot_path.read_text()
    result = run_fleet(cluster, "-w", "gpu[001,003]", "--resume", "cut")
    assert list(get_verdicts(result).values()) == ["ok", "ok", "unknown", "unknown"]
    assert snapshot_path.read_text() == before


def test_submit_limit_throttles_jobs_without_losing_nodes(cluster):
    """A wrapper prints the error of a Slurm with accounting, which the test cluster lacks."""
    limit_error = "QOSMaxSubmitJobPerUserLimit\\nsrun: error: Unable to allocate resources: Job violates accounting/QOS policy"
    script = f"""#!/bin/sh
exec 9>lock
flock -n 9 && exec /usr/bin/srun "$@"
printf 'srun: error: {limit_error}\\n' | tee -a refused >&2; exit 1
"""
    write_file(cluster.private_directory / "limited/srun", script).chmod(0o755)
    result = run_fleet(
        cluster, "-w", "gpu[001,003,006]", PATH=f"{cluster.private_directory}/limited:/usr/bin"
    )
    assert set(get_verdicts(result).values()) == {"ok"}
    assert (cluster.private_directory / "refused").read_text().count("SubmitJob") <= 2


def test_dry_run_submits_no_jobs(cluster):
    result = cluster.run(
        cluster.cuvet_path, "fleet", "--dry-run", "-o", "dry", "--", "-A", "my lab"
    )
    assert result.returncode == 0 and not (cluster.private_directory / "dry").exists()
    assert result.stdout.count("--time=2") == result.stdout.count("-A 'my lab'") == 14
    assert "# gpu013: it is drained: fan failure" in result.stdout


@pytest.mark.parametrize(
    "arguments, expected_text",
    [
        (["-p", "gup"], "no partition 'gup'; it has cpu and gpu"),
        (["-p", "cpu"], "no node with a GPU in cpu"),
        (["-w", "gpu[015-018]"], "no node gpu[017-018]"),
        (["-w", "gpu001", "--", "--reservation=none"], "reservation is invalid"),
        (["-w", "gpu001", "--", "--no-such"], "unrecognized option"),
        (["nothing"], "nothing"),
    ],
)
def test_invalid_slurm_arguments_exit_2_with_reason(cluster, arguments, expected_text):
    result = run_fleet(cluster, *arguments)
    assert (result.returncode, result.stdout) == (2, "") and expected_text in result.stderr


def test_missing_sinfo_exits_2():
    result = run_cuvet("fleet")
    assert result.returncode == 2 and "sinfo is not on PATH" in result.stderr


def test_guard_script_stops_job_only_on_faulty_node(cluster):
    guard = shutil.copy(REPOSITORY_ROOT / "examples/slurm/guard.sbatch", cluster.shared_directory)
    for node, exit_code in [("gpu001", 0), ("gpu004", 1)]:
        output = cluster.shared_directory / f"{node}.out"
        job = ["sbatch", "--wait", "-w", node, "--chdir=/", "-o", output, guard, "echo", "trained"]
        assert (
            cluster.run(*job, PATH=f"{cluster.shared_directory}:/usr/bin").returncode == exit_code
        )
        assert ("trained" in output.read_text()) == (exit_code == 0)


def test_node_check_drains_only_for_observed_fault():
    if find_missing_prerequisite():
        pytest.skip(find_missing_prerequisite())
    conditions = {"gpu002": "no-uvm", "gpu003": "no-gpu"}
    with Cluster(conditions, 4, settings="Prolog=/etc/prolog") as cluster:
        script = shutil.copy(
            REPOSITORY_ROOT / "examples/slurm/node-check.sh", cluster.shared_directory
        )
        shutil.copy(CUVET, cluster.shared_directory)
        for node in cluster.nodes:
            machine = cluster.machines[node]
            # On gpu004, cuInit fails with a cause that cuvet can only suspect.
            driver = machine.variables | ({"TEST_cuInit": 999} if node == "gpu004" else {})
            assignments = " ".join(f"'{name}={value}'" for name, value in driver.items())
            machine.write_file(
                "/etc/prolog",
                f"#!/bin/sh\nexec /bin/env PATH={cluster.shared_directory} {assignments} {script}\n",
            ).chmod(0o755)
            cluster.run("srun", "-w", node, "--gres=gpu:1", "--chdir=/", "--immediate=20", "true")
        drained = cluster.run_as_root("sinfo", "-hNo%N %E", "--states=drain")
        assert drained.startswith("gpu002 ") and drained.count("\n") == 1
