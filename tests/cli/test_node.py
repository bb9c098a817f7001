"""Driver and node failures."""

import time

import pytest

from builders import build_elf
from harness import run_check
from machines import SLURM_JOB, Machine, build_driver_stub, install_driver_library, make_wsl_machine


def test_healthy_machine_has_no_findings(machine, venv):
    report = machine.run_check(venv.install_torch())
    assert (report.verdict_and_rules, report["findings"], report["unchecked"]) == ("ok", [], [])
    assert report["machines"][0]["gpus"] == [
        {"name": "GeForce RTX 3090", "compute_capability": "8.6"}
    ]
    assert report["machines"][0]["driver"] == "535.104.05"


def test_machine_without_gpu_is_unknown(tmp_path):
    assert Machine(tmp_path, gpus=(), driver="").run_check().verdict_and_rules == "unknown"


def test_driver_without_cuinit_is_unknown(machine):
    build_elf(machine.driver_directory / "libcuda.so.535.104.05", soname="libcuda.so.1")
    report = machine.run_check()
    assert report.verdict_and_rules == "unknown"
    assert "no cuInit" in report["unchecked"][0]["why"]


def test_missing_uvm_in_apptainer_reports_uvm_unavailable(tmp_path):
    machine = Machine(tmp_path, ["3090", "3090"], "530.30.02").remove(
        "/dev/nvidia-uvm", "/sys/module"
    )
    machine.write_file("/.singularity.d/runscript")
    report = machine.run_check(**SLURM_JOB, SLURM_GPUS_ON_NODE=2, CUDA_VISIBLE_DEVICES="0,1")
    assert report.verdict_and_rules == "fails uvm-unavailable"
    assert "CUDA_VISIBLE_DEVICES" not in str(report["findings"])
    assert report.fix_commands == "nvidia-modprobe -u -c=0"
    assert report.first_finding["fixes"][-1]["commands"] == ["sbatch --exclude=gpu034 JOB_SCRIPT"]
    for expected_text in [
        "gpu034",
        "job 4242",
        "/dev/nvidia-uvm: is absent",
        "modprobe nvidia-uvm",
    ]:
        assert expected_text in report.first_finding["for_administrator"]


@pytest.mark.parametrize(
    "mode, setpriv_flags, reason",
    [
        (None, [], "not installed"),
        (0o755, [], "not setuid"),
        (0o4755, ["--no-new-privs"], "may not gain"),
    ],
)
def test_unusable_nvidia_modprobe_reports_uvm_unavailable(machine, mode, setpriv_flags, reason):
    machine.remove("/dev/nvidia-uvm", "/sys/module").setpriv_flags = setpriv_flags
    if mode:
        machine.write_file("/usr/bin/nvidia-modprobe").chmod(mode)
    report = machine.run_check()
    assert report.verdict_and_rules == "fails uvm-unavailable"
    assert reason in str(report.first_finding["evidence"])


def test_uvm_loaded_on_demand_is_ok(machine):
    machine.remove("/dev/nvidia-uvm", "/sys/module/nvidia_uvm")
    machine.write_file("/usr/bin/nvidia-modprobe").chmod(0o4755)
    report = machine.run_check(TEST_load_uvm=1)
    assert report.verdict_and_rules == "ok"
    assert "loaded nvidia-uvm and created /dev/nvidia-uvm" in report.first_finding["summary"]


def test_uvm_failure_is_suspected_until_kernel_log_confirms(machine):
    def get_basis():
        report = machine.run_check(TEST_cuInit=999)
        assert report.verdict_and_rules == "fails uvm-unavailable"
        return report.first_finding["basis"]

    assert get_basis() == "suspected"
    machine.write_kernel_log(
        "NVRM: nvGpuOpsReportFatalError: uvm encountered global fatal error 0x60"
    )
    assert get_basis() == "observed"


def test_unloaded_driver_fix_depends_on_cause(tmp_path):
    machine = Machine(tmp_path, driver="")

    def get_fix_commands():
        report = machine.run_check()
        assert report.verdict_and_rules == "fails driver-missing"
        return "\n".join(
            c
            for get_fix_commands in report.first_finding["fixes"]
            for c in get_fix_commands["commands"]
        )

    assert "ubuntu-drivers install" in get_fix_commands()
    machine.write_file(
        "/usr/lib/modules/6.8.0-40-generic/modules.dep", "updates/dkms/nvidia.ko.zst:\n"
    )
    assert "linux-headers-6.8.0-45-generic" in get_fix_commands()
    machine.write_file(
        "/usr/lib/modules/6.8.0-45-generic/modules.dep", "updates/dkms/nvidia.ko.zst:\n"
    )
    assert get_fix_commands() == "sudo modprobe nvidia"
    machine.write_file(
        "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", "\6\0\0\0\1"
    )
    assert "mokutil" in get_fix_commands()
    machine.write_file("/sys/bus/pci/drivers/nouveau/bind")
    (machine.root / "sys/bus/pci/devices/0000:0a:00.0/driver").symlink_to("../../drivers/nouveau")
    assert "blacklist nouveau" in get_fix_commands()


@pytest.mark.parametrize(
    "gpu, driver, module_flavour, rule, expected_text",
    [
        ("5090", "570.144", "x86_64 Kernel Module", "driver-missing", "nvidia-driver-570-open"),
        (
            "1080",
            "570.144",
            "Open Kernel Module for x86_64",
            "driver-missing",
            "nvidia-driver-570 ",
        ),
        ("1080", "595.45.04", "x86_64 Kernel Module", "driver-missing", "nvidia:580"),
        ("5090", "550.54.14", "Open Kernel Module for x86_64", "driver-too-old", "-open"),
    ],
)
def test_driver_incompatible_with_gpu_suggests_package(
    tmp_path, gpu, driver, module_flavour, rule, expected_text
):
    report = Machine(tmp_path, [gpu], driver, module_flavour).run_check(
        TEST_cuInit=100, TEST_GPUS=""
    )
    assert report.verdict_and_rules == f"fails {rule}"
    assert expected_text in report.fix_commands


def test_kernel_module_without_libcuda_reports_driver_missing(machine):
    report = machine.remove("/opt/driver/libcuda*").run_check()
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails driver-missing",
        "sudo apt install libnvidia-compute-535",
    )


def test_driver_update_without_reboot_reports_version_mismatch(machine):
    machine.install_driver("535.183.01", branches=[470, 535])
    report = machine.run_check(TEST_cuInit=804, TEST_nvmlInit_v2=18)
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails driver-version-mismatch",
        "sudo reboot",
    )
    assert "804" in str(report.first_finding["symptoms"])


def test_driver_inside_container_reports_version_mismatch(machine, tmp_path):
    machine.write_file("/.dockerenv")
    directory = install_driver_library(tmp_path / "baked", "470.82.01")
    report = machine.run_check(LD_LIBRARY_PATH=directory)
    assert report.verdict_and_rules == "fails driver-version-mismatch"
    assert report.first_finding["fixes"][0]["checked"]
    assert (
        machine.run_check(**report.apply_fix(LD_LIBRARY_PATH=directory)).verdict_and_rules == "ok"
    )


@pytest.mark.parametrize(
    "gpu, version, branches, error",
    [
        ("3090", "570.86.15", [535], "804"),
        ("A100", "520.61.05", [470], "803"),
        ("A100", "610.43.02", [580], "803"),
    ],
)
def test_unsupported_compat_library_reports_compat_driver_misused(
    tmp_path, gpu, version, branches, error
):
    machine = Machine(tmp_path, [gpu])
    install_driver_library(machine.root / "opt/compat", version, branches=branches)
    report = machine.run_check()
    assert report.verdict_and_rules == "fails compat-driver-misused"
    assert error in report.first_finding["symptoms"][0]
    assert machine.run_check(**report.apply_fix()).verdict_and_rules == "ok"


def test_supported_compat_library_raises_effective_driver_version(tmp_path, venv):
    machine = Machine(tmp_path, ["A100"], "470.82.01")
    assert machine.run_check(venv.install_torch()).verdict_and_rules == "fails driver-too-old"
    compat = install_driver_library(tmp_path / "compat", "550.54.14", branches=[470, 535])
    assert machine.run_check(venv, LD_LIBRARY_PATH=compat).verdict_and_rules == "ok"
    compat_without_note = install_driver_library(tmp_path / "old/compat", "550.54.14")
    assert (
        machine.run_check(venv, LD_LIBRARY_PATH=compat_without_note).verdict_and_rules == "unknown"
    )
    assert machine.run_check(venv, "--live", LD_LIBRARY_PATH=compat_without_note)["machines"][0][
        "live"
    ][1]["passed"]


def test_stub_fails_only_under_driver_soname(machine, tmp_path, venv):
    directory = build_driver_stub(tmp_path / "links/libcuda.so")
    report = machine.run_check(venv.install_torch(), LD_LIBRARY_PATH=directory)
    assert (report.verdict_and_rules, report.note_rules) == ("ok", ["stub-driver"])
    (directory / "libcuda.so.1").symlink_to("libcuda.so")
    report = machine.run_check(venv, LD_LIBRARY_PATH=directory)
    assert (report.verdict_and_rules, report.note_rules) == ("fails stub-driver", [])
    assert (
        machine.run_check(venv, **report.apply_fix(LD_LIBRARY_PATH=directory)).verdict_and_rules
        == "ok"
    )


def test_stub_is_reported_without_local_gpu(tmp_path):
    directory = build_driver_stub(tmp_path / "stubs/libcuda.so.1")
    assert (
        run_check(None, None, "--machine-only", LD_LIBRARY_PATH=directory).verdict_and_rules
        == "fails stub-driver"
    )
    plain = build_elf(tmp_path / "app", code="sm_80", kind="program")
    assert run_check(plain, "A100", LD_LIBRARY_PATH=directory).note_rules == ["stub-driver"]
    app_with_stub_rpath = build_elf(
        tmp_path / "baked", code="sm_80", needs=["libcuda.so.1"], rpath=directory, kind="program"
    )
    assert run_check(app_with_stub_rpath, "A100").verdict_and_rules == "fails stub-driver"


def test_libcuda_on_library_path_is_not_executed(machine, tmp_path):
    source = f'#include <stdio.h>\n__attribute__((constructor)) void ran(void) {{ fopen("{tmp_path}/ran", "w"); }}'
    library = build_elf(tmp_path / "theirs/libcuda.so.1", source=source)
    machine.remove("/opt/driver/libcuda*").run_check(LD_LIBRARY_PATH=library.parent)
    assert not (tmp_path / "ran").exists()


def test_uninitialized_fabric_reports_fabric_manager_down(tmp_path):
    machine = Machine(tmp_path, ["A100"])
    machine.write_file("/proc/driver/nvidia-nvswitch/devices/0000:05:00.0/information")
    assert machine.run_check().verdict_and_rules == "ok"
    report = machine.run_check(TEST_cuInit=802)
    assert report.verdict_and_rules == "fails fabric-manager-down"
    assert "is not running" in str(report.first_finding["evidence"])
    machine.remove("/proc/driver/nvidia-nvswitch")
    assert (
        machine.run_check("--timeout", 1, TEST_cuInit="hang", TEST_fabric=2).verdict_and_rules
        == "fails fabric-manager-down"
    )


def test_xid_and_ecc_errors_report_gpu_hardware_fault(tmp_path):
    machine = Machine(tmp_path, ["A100", "A100"])
    machine.write_kernel_log("NVRM: Xid (PCI:0000:0a:00): 31, pid=7, name=theirs, Ch 00000008")
    assert machine.run_check()["findings"] == []
    machine.write_kernel_log(
        "NVRM: Xid (PCI:0000:0a:00): 79, pid=7, name=theirs, GPU has fallen off the bus."
    )
    assert machine.run_check().note_rules == ["gpu-hardware-fault"]
    lost_gpu_variables = {"TEST_nvmlDeviceGetHandleByIndex_v2": 15}
    report = machine.run_check(**lost_gpu_variables, TEST_cuInit=999)
    assert report.verdict_and_rules == "fails gpu-hardware-fault"
    assert "0000:0a:00.0 has failed: it has fallen off the bus" in report.first_finding["summary"]
    assert "theirs" not in str(report)
    assert (
        machine.run_check(**lost_gpu_variables, TEST_VISIBLE=1).verdict_and_rules
        == "degraded gpu-hardware-fault"
    )
    machine.write_kernel_log(
        "NVRM: Xid (PCI:0000:0a:00): 79, GPU has fallen off the bus.", "NVRM: loading NVIDIA UNIX"
    )
    assert machine.run_check()["findings"] == []
    assert machine.run_check(TEST_ecc=2).problem_rules == ["gpu-hardware-fault"] * 2


@pytest.mark.parametrize(
    "behaviour, expected_text", [("hang", "hangs in cuInit"), ("crash", "crashes in cuInit")]
)
def test_cuinit_hang_or_crash_reports_driver_unresponsive(machine, behaviour, expected_text):
    start = time.monotonic()
    report = machine.run_check("--timeout", 0.5, TEST_cuInit=behaviour)
    assert report.verdict_and_rules == "fails driver-unresponsive"
    assert expected_text in report.first_finding["summary"]
    assert time.monotonic() - start < 30  # cuvet did not wait for the probe to exit


def test_nvml_hang_is_warning(machine):
    assert (
        machine.run_check("--timeout", 1, TEST_nvmlInit_v2="hang").verdict_and_rules
        == "degraded driver-unresponsive"
    )


@pytest.mark.parametrize(
    "code, rule",
    [(3, "driver-missing"), (34, "stub-driver"), (46, "device-busy"), (100, "driver-missing"),
     (214, "gpu-hardware-fault"), (802, "fabric-manager-down"), (803, "driver-version-mismatch"),
     (804, "driver-version-mismatch"), (805, "device-busy"), (999, "uvm-unavailable"), (12345, "driver-missing")],
)  # fmt: skip
def test_every_cuinit_error_fails(machine, code, rule):
    report = machine.run_check(TEST_cuInit=code)
    assert report.verdict_and_rules == f"fails {rule}"
    assert f"error {code}" in str(report.first_finding["evidence"])


@pytest.mark.parametrize("name", ["nvidiactl", "nvidia-uvm"])
def test_group_restricted_device_file_reports_device_permission(machine, name):
    (machine.root / "dev" / name).chmod(0o060)
    report = machine.run_check()
    assert (report.verdict_and_rules, report.fix_commands) == (
        "fails device-permission",
        'sudo usermod -aG video "$USER"',
    )


def test_occupied_exclusive_gpu_reports_device_busy(machine, tmp_path):
    assert machine.run_check(TEST_mode=3).verdict_and_rules == "ok"
    assert (
        machine.run_check(TEST_mode=3, TEST_compute_pid=77).verdict_and_rules == "fails device-busy"
    )
    assert machine.run_check(TEST_mode=2).verdict_and_rules == "fails device-busy"
    report = Machine(tmp_path, ["A100", "A100"]).run_check(TEST_mode=3, TEST_compute_pid=77)
    assert report.verdict_and_rules == "degraded device-busy"
    assert report.first_finding["fixes"][0]["checked"]
    machine.write_file("/tmp/nvidia-mps/control")
    assert machine.run_check(TEST_mode=3, TEST_compute_pid=77).verdict_and_rules == "ok"


def test_missing_mig_instance_reports_mig_no_instance(tmp_path):
    machine = Machine(tmp_path, ["A100"])
    assert (
        machine.run_check(TEST_instances=0, TEST_VISIBLE="").verdict_and_rules
        == "fails mig-no-instance"
    )
    assert (
        machine.run_check(TEST_instances=2, CUDA_VISIBLE_DEVICES="MIG-b1b1").verdict_and_rules
        == "ok"
    )
    report = machine.run_check(TEST_instances=2, TEST_VISIBLE="", CUDA_VISIBLE_DEVICES="MIG-1234")
    assert report.verdict_and_rules == "fails mig-no-instance"
    assert "=MIG-b0b0" in report.fix_commands and report.first_finding["fixes"][0]["checked"]


def test_small_shared_memory_degrades_only_multi_gpu(machine, tmp_path, venv):
    two_gpu_machine = Machine(tmp_path, ["3090", "3090"])
    machine.shared_memory_size = two_gpu_machine.shared_memory_size = "64m"
    two_gpu_machine.write_file("/.dockerenv")
    assert machine.run_check(venv.install_torch()).note_rules == ["shared-memory-too-small"]
    report = two_gpu_machine.run_check(venv)
    assert report.verdict_and_rules == "degraded shared-memory-too-small"
    assert "--shm-size" in report.fix_commands
    assert (
        two_gpu_machine.run_check(build_elf(tmp_path / "app", code="sm_86", kind="program"))[
            "findings"
        ]
        == []
    )


def test_low_memlock_limit_degrades_only_multi_node(machine):
    def set_memlock_limit(node):
        node["locked_memory"] = 65536

    assert run_check(machine.save_edited_snapshot(set_memlock_limit), None).note_rules == [
        "shared-memory-too-small"
    ]
    assert (
        run_check(machine.save_edited_snapshot(set_memlock_limit, SLURM_JOB_NUM_NODES=2), None)[
            "verdict"
        ]
        == "degraded"
    )


def test_wsl_needs_no_device_files(tmp_path, venv):
    report = make_wsl_machine(tmp_path).run_check(venv.install_torch())
    assert (report.verdict_and_rules, report["findings"], report["machines"][0]["driver"]) == (
        "ok",
        [],
        "560",
    )


def test_linux_driver_on_wsl_reports_wsl_driver_shadowed(tmp_path):
    machine = make_wsl_machine(tmp_path)
    report = machine.run_check(LD_LIBRARY_PATH="")
    assert report.verdict_and_rules == "fails wsl-driver-shadowed"
    machine.install_driver("535.104.05")
    report = machine.run_check(LD_LIBRARY_PATH="")
    assert report.verdict_and_rules == "fails wsl-driver-shadowed"
    assert machine.run_check(**report.apply_fix()).verdict_and_rules == "ok"


def test_jetson_without_pci_or_nvml_is_ok(machine):
    machine.remove("/dev/nvidia*", "/proc/driver/*", "/sys/*", "/opt/driver/libnvidia-ml*")
    machine.write_file("/etc/nv_tegra_release")
    machine.write_file("/dev/nvmap")
    report = machine.run_check(TEST_GPUS="Orin:87;")
    assert (report.verdict_and_rules, report["machines"][0]["gpus"][0]["compute_capability"]) == (
        "ok",
        "8.7",
    )
