"""GPU visibility under Slurm jobs, containers and environment variables."""

import pytest

from builders import build_elf
from harness import run_check
from machines import SLURM_JOB, Machine, install_driver_library, make_gpu_uuid


@pytest.mark.parametrize(
    "value, visible_gpus, verdict, fixed_value",
    [
        ("2,0", "20", "ok", None),
        ("1,-1,0", "1", "ok", None),
        (f"{make_gpu_uuid(2)},{make_gpu_uuid(0)[:8]}", "20", "ok", None),
        ("", "", "fails", None),
        ("-1", "", "fails", None),
        ("all", "", "fails", None),
        ("GPU-a", "", "fails", None),
        ("6,7", "", "fails", "0,1"),
        ("1,1", "", "fails", "1"),
        ("[0,2]", "", "fails", "0,2"),
        ("0,5,1", "0", "degraded", "0,1"),
        ("0 1", "0", "degraded", "0,1"),
    ],
)
def test_cuda_visible_devices_is_validated_and_fixed(
    tmp_path, value, visible_gpus, verdict, fixed_value
):
    report = Machine(tmp_path, ["3090"] * 3).run_check(
        CUDA_VISIBLE_DEVICES=value, TEST_VISIBLE=visible_gpus
    )
    assert report.verdict_and_rules == (verdict if verdict == "ok" else f"{verdict} gpu-hidden")
    if verdict != "ok":
        assert report.first_finding["fixes"][0]["checked"]
        assert (
            report.apply_fix(CUDA_VISIBLE_DEVICES=value).get("CUDA_VISIBLE_DEVICES") == fixed_value
        )


def test_hidden_gpu_is_not_evaluated(tmp_path):
    machine = Machine(tmp_path, ["1080", "3090"])
    program = build_elf(tmp_path / "app", code="sm_86", kind="program")
    assert machine.run_check(program).verdict_and_rules == "fails no-kernel-image"
    # CUDA numbers the fastest GPU first.
    assert (
        machine.run_check(program, CUDA_VISIBLE_DEVICES=0, TEST_VISIBLE=1).verdict_and_rules == "ok"
    )


def test_empty_visible_devices_reports_gpu_hidden():
    assert (
        run_check(None, None, "--machine-only", CUDA_VISIBLE_DEVICES="").verdict_and_rules
        == "fails gpu-hidden"
    )
    assert (
        run_check(None, None, "--machine-only", CUDA_VISIBLE_DEVICES="3").verdict_and_rules
        == "unknown"
    )


def test_jax_platforms_cpu_reports_gpu_hidden(machine, venv):
    assert (
        machine.run_check(venv.install_jax(), JAX_PLATFORMS="cpu").verdict_and_rules
        == "fails gpu-hidden"
    )


def test_invalid_device_order_reports_bad_environment_variable(machine):
    report = machine.run_check(CUDA_DEVICE_ORDER="pci_bus_id", TEST_cuInit=101)
    assert report.verdict_and_rules == "fails bad-environment-variable"


def test_slurm_node_without_gpu_verdict_depends_on_allocation(tmp_path):
    machine = Machine(tmp_path, gpus=(), driver="")
    machine.write_file("/etc/slurm/slurm.conf")
    login = machine.run_check()
    assert (login.verdict_and_rules, login.note_rules) == ("unknown", ["gpu-not-requested"])
    assert machine.run_check(SLURM_JOB_ID=1).fix_commands == "srun --pty bash"
    assert machine.run_check(**SLURM_JOB).verdict_and_rules == "fails gpu-not-requested"
    assert (
        machine.run_check(**SLURM_JOB, SLURM_GPUS_ON_NODE=1).verdict_and_rules
        == "fails gpu-hardware-fault"
    )


def make_cgroup_denial(*indices):
    def deny_devices(node):
        for index in indices:
            node["gpus"][index]["device"]["access"] = "fenced"
            del node["gpus"][index]["state"]

    return deny_devices


def test_cgroup_denied_devices_verdict_depends_on_allocation(tmp_path):
    machine = Machine(tmp_path, ["A100"] * 2)
    assert machine.run_check(**SLURM_JOB).verdict_and_rules == "ok"
    assert (
        run_check(
            machine.save_edited_snapshot(make_cgroup_denial(0, 1), **SLURM_JOB, TEST_VISIBLE=""),
            None,
        ).verdict_and_rules
        == "fails gpu-not-requested"
    )
    granted = {**SLURM_JOB, "SLURM_JOB_GPUS": 1, "TEST_VISIBLE": ""}
    assert (
        run_check(
            machine.save_edited_snapshot(make_cgroup_denial(0, 1), **granted), None
        ).verdict_and_rules
        == "fails device-permission"
    )
    report = run_check(
        machine.save_edited_snapshot(make_cgroup_denial(0), **granted, CUDA_VISIBLE_DEVICES=1), None
    )
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails gpu-hidden",
        "export CUDA_VISIBLE_DEVICES=0",
    )
    assert "numbered from 0" in report.first_finding["notes"][0]


@pytest.mark.parametrize(
    "marker, rule, expected_text",
    [
        ("/.dockerenv", "container-no-gpu", "docker run --gpus all"),
        ("/run/.containerenv", "container-no-gpu", "podman run --device nvidia.com/gpu=all"),
        ("/.singularity.d/env", "container-no-gpu", "apptainer exec --nv"),
        ("/var/run/secrets/kubernetes.io/serviceaccount", "gpu-not-requested", "nvidia.com/gpu: 1"),
    ],
)
def test_container_without_gpu_suggests_runtime_flag(machine, marker, rule, expected_text):
    machine.write_file(marker)
    assert machine.run_check(NVIDIA_VISIBLE_DEVICES="void").verdict_and_rules == "ok"
    report = machine.remove("/dev/nvidia*", "/opt/driver/*").run_check(NVIDIA_VISIBLE_DEVICES="all")
    assert report.verdict_and_rules == f"fails {rule}"
    assert expected_text in str(report.first_finding["fixes"][0])


def test_container_without_compute_capability_reports_container_no_gpu(machine):
    machine.remove("/opt/driver/libcuda*").write_file("/.dockerenv")
    report = machine.run_check(NVIDIA_DRIVER_CAPABILITIES="utility")
    assert report.verdict_and_rules == "fails container-no-gpu"
    assert "without compute" in str(report.first_finding["evidence"])


def test_mounted_driver_outside_search_path_reports_library_missing(machine):
    machine.remove("/opt/driver/*").write_file("/.dockerenv")
    install_driver_library(machine.root / "usr/local/nvidia/lib64", "535.104.05")
    report = machine.run_check()
    assert report.verdict_and_rules == "fails library-missing"
    assert machine.run_check(**report.apply_fix()).verdict_and_rules == "ok"


def test_revoked_device_access_reports_container_lost_gpu(machine):
    machine.write_file("/.dockerenv")
    snapshot = machine.save_edited_snapshot(
        lambda node: node["control"].update(access="fenced"), TEST_cuInit=100, TEST_nvmlInit_v2=999
    )
    report = run_check(snapshot, None)
    assert (report.verdict_and_rules, report.first_finding["basis"]) == (
        "fails container-lost-gpu",
        "observed",
    )


def test_docker_without_container_toolkit_is_note(machine):
    machine.write_file("/usr/bin/dockerd")
    assert machine.run_check().note_rules == ["container-runtime-missing"]
    machine.write_file("/usr/bin/nvidia-container-runtime-hook")
    assert machine.run_check().note_rules == []
