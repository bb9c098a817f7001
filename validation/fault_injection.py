"""Injects machine faults through environment variables or a private mount namespace."""

import os
import shutil
from dataclasses import dataclass, field

from context import Record, ValidationContext, list_problem_rules, map_parallel

# The private /dev has copies of the device nodes, so changes do not affect the real ones.
PRIVATE_DEV = """
mount -t tmpfs none {directory} && cp -a /dev/null /dev/zero /dev/urandom /dev/nvidia* {directory} &&
mount --bind {directory} /dev && {change} &&
exec setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs "$@"
"""
NO_DEVICE_RULES = ["container-no-gpu", "driver-missing", "gpu-not-requested"]
DEVICE_CHANGES = {
    "true": [],
    "rm /dev/nvidia-uvm-tools": [],
    "rm /dev/nvidia-uvm*": ["uvm-unavailable"],
    "rm /dev/nvidia-uvm && touch /dev/nvidia-uvm && chmod 666 /dev/nvidia-uvm": ["uvm-unavailable"],
    "rm /dev/nvidia-uvm && mknod -m 666 /dev/nvidia-uvm c 1 3": ["uvm-unavailable"],
    "rm /dev/nvidiactl": NO_DEVICE_RULES,
    "rm /dev/nvidia[0-9]*": NO_DEVICE_RULES,
    "rm -r /dev/nvidia*": NO_DEVICE_RULES,
    "chmod 600 /dev/nvidia-uvm": ["device-permission"],
    "chmod 600 /dev/nvidiactl": ["device-permission"],
    "chmod 600 /dev/nvidia[0-9]*": ["device-permission"],
    "chgrp video /dev/nvidia* && chmod 660 /dev/nvidia*": ["device-permission"],
    "mount -o remount,bind,nodev /dev": ["device-permission"],
    "mount -t tmpfs none /proc/driver": [],
}
VISIBLE_DEVICES_VALUES = [
    "", " ", "0", "1", "9", "0,0", "0,1", "1,0", "9,0", "-1", "0,-1", " 0", "0 ", "0, 1", "0 1", "00",
    "+0", "-0", "0x0", "0abc", "0.5", '"0"', "[0]", ",0", "0,", "0,,0", "0,9,0", "0;1", "0\r", "all",
    "none", "NoDevFiles", "cuda:0", "4294967296", "GPU", "GPU-", "GPU-{short}", "GPU-{uuid}",
    "gpu-{uuid}", "GPU-{upper}", "GPU-{plain}", "{uuid}", " GPU-{uuid}", "GPU-{uuid} ", "GPU-{uuid}0",
    "GPU-{short}x", "GPU-{short} ", "GPU-{uuid},GPU-{uuid}", "GPU-{uuid},GPU-{short}", "0,GPU-{uuid}",
    "GPU-{uuid},0", "GPU-ffffffff", "GPU-{uuid},GPU-ffffffff", "MIG-{uuid}", "MIG-GPU-{uuid}/1/0",
]  # fmt: skip


@dataclass
class Fault:
    name: str
    rules: list[str]  # if the driver fails, the first finding must have one of these
    variables: dict[str, str] = field(default_factory=dict)
    prefix: list[str] = field(default_factory=list)


def make_variable_faults(uuid: str) -> list[Fault]:
    digits = uuid.removeprefix("GPU-")
    placeholders = {
        "uuid": digits,
        "short": digits[:4],
        "upper": digits.upper(),
        "plain": digits.replace("-", ""),
    }
    faults = [
        Fault(
            f"list {text!r}",
            ["gpu-hidden", "mig-no-instance"],
            {"CUDA_VISIBLE_DEVICES": text.format(**placeholders)},
        )
        for text in VISIBLE_DEVICES_VALUES
    ]
    for order in ["PCI_BUS_ID", "FASTEST_FIRST", "pci_bus_id", ""]:
        faults.append(
            Fault(f"order {order!r}", ["bad-environment-variable"], {"CUDA_DEVICE_ORDER": order})
        )
    return faults


def make_library_faults(context: ValidationContext) -> list[Fault]:
    stub = context.toolkit / "lib64/stubs/libcuda.so"
    directories = {}
    for name in ["libcuda.so", "libcuda.so.1"]:
        directory = context.temp_directory / f"with-{name}"
        directory.mkdir()
        shutil.copy(stub, directory / name)
        directories[f"the stub as {name}"] = (directory, "stub-driver")
    for directory in context.compat_directories:
        directories[(directory / "libcuda.so.1").resolve().name] = (
            directory,
            "compat-driver-misused",
        )
    library_path = os.environ.get("LD_LIBRARY_PATH")
    return [
        Fault(
            name,
            [rule],
            {"LD_LIBRARY_PATH": f"{directory}:{library_path}" if library_path else str(directory)},
        )
        for name, (directory, rule) in directories.items()
    ]


def make_device_faults(context: ValidationContext) -> list[Fault]:
    if os.geteuid() != 0:
        print("not root: skipping device file faults")
        return []
    (context.temp_directory / "dev").mkdir()
    return [
        Fault(
            change,
            rules,
            prefix=[
                "unshare",
                "-m",
                "sh",
                "-c",
                PRIVATE_DEV.format(directory=context.temp_directory / "dev", change=change),
                "sh",
            ],
        )
        for change, rules in DEVICE_CHANGES.items()
    ]


def record_results(context: ValidationContext, uuid: str) -> list[Record]:
    def inject_fault(fault: Fault) -> Record:
        variables, prefix = fault.variables, fault.prefix
        snapshot = context.run_cuvet(
            "snapshot", "--machine-only", variables=variables, prefix=prefix
        )
        return {
            "name": fault.name,
            "rules": fault.rules,
            "driver": context.run_driver("start", variables=variables, prefix=prefix),
            "snapshot": snapshot,
        }

    return map_parallel(
        inject_fault,
        [*make_variable_faults(uuid), *make_library_faults(context), *make_device_faults(context)],
    )


def matches_driver(recorded: Record, report: Record) -> bool:
    if recorded["driver"]["error"] == 0:
        return report["verdict"] in ("ok", "degraded")
    return report["verdict"] == "fails" and list_problem_rules(report)[0] in recorded["rules"]
