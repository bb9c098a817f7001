"""A simulated machine: NVIDIA's /proc, /sys and /dev entries, and the test driver."""

import functools
import json
import shlex
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from builders import build_elf, compile_test_driver, write_file
from compiler import link_objects, store_data
from harness import (
    CUVET,
    make_shell_variables,
    parse_report,
    require_user_namespaces,
)

GPUS = {
    "3090": ("GeForce RTX 3090", 0x2204, 86),
    "1080": ("GeForce GTX 1080 Ti", 0x1B06, 61),
    "5090": ("GeForce RTX 5090", 0x2B85, 120),
    "A100": ("NVIDIA A100-SXM4-80GB", 0x20B2, 80),
}
SLURM_JOB = {"SLURM_JOB_ID": "4242", "SLURMD_NODENAME": "gpu034"}


@functools.cache
def build_test_driver(soname):
    return link_objects(compile_test_driver(), "-shared", f"-Wl,-soname,{soname}")


def make_gpu_uuid(index):
    byte = f"a{index}"
    return "GPU-" + "-".join(byte * count for count in [4, 2, 2, 2, 6])


def install_driver_library(directory, version, stem="libcuda", branches=None):
    """With `branches`, the library gets a forward-compatibility ELF note that lists them."""
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{stem}.so.{version}"
    shutil.copy(build_test_driver(f"{stem}.so.1"), path)
    if branches:
        text = json.dumps({"format": 1, "driver": branches, "device": [1, 2, 14]}).encode() + b"\0"
        note = store_data(struct.pack("<III", 19, len(text), 0) + b"NVIDIA Corporation\0\0" + text)
        subprocess.run(
            ["objcopy", f"--add-section=.note.cuda.fwd_compatibility={note}", path], check=True
        )
    (directory / f"{stem}.so.1").unlink(missing_ok=True)
    (directory / f"{stem}.so.1").symlink_to(path.name)
    return directory


def build_driver_stub(path):
    return build_elf(path, soname="libcuda.so.1", exports=[f"cuCall{i}" for i in range(300)]).parent


class Machine:
    """A healthy machine with an unprivileged user. `tmp_path` is mounted at the same path in it."""

    def __init__(
        self, tmp_path, gpus=("3090",), driver="535.104.05", module_flavour="x86_64 Kernel Module"
    ):
        require_user_namespaces()
        self.shared_directory, self.root = (
            tmp_path,
            Path(tempfile.mkdtemp(dir=tmp_path, prefix="root")),
        )
        self.kernel_release, self.shared_memory_size, self.setpriv_flags = (
            "6.8.0-45-generic",
            "8g",
            [],
        )
        self.hostname = "gpu034.cluster.example"
        self.variables = {
            "TEST_GPUS": "".join(f"{GPUS[g][0]}:{GPUS[g][2]};" for g in gpus),
            "TEST_VERSION": driver,
        }
        self.driver_directory = self.root / "opt/driver"
        self.write_file("/etc/group", "video:x:0:\n")
        self.write_file("/dev/null")
        for index, gpu in enumerate(gpus):
            name, pci_id, _ = GPUS[gpu]
            address = f"0000:{10 + index:02x}:00.0"
            for key, value in {"vendor": 0x10DE, "device": pci_id, "class": 0x030200}.items():
                self.write_file(f"/sys/bus/pci/devices/{address}/{key}", f"{value:#06x}\n")
            if driver:
                lines = f"Model: \t\t {name}\nIRQ:   \t\t 41\nGPU UUID: \t {make_gpu_uuid(index)}\nDevice Minor: \t {index}\nGPU Excluded:\t No\n"
                self.write_file(f"/proc/driver/nvidia/gpus/{address}/information", lines)
                self.write_file(f"/dev/nvidia{index}")
        if driver:
            self.write_file(
                "/proc/driver/nvidia/version",
                f"NVRM version: NVIDIA UNIX {module_flavour}  {driver}  Release Build\nGCC version:  gcc version 12.2.0\n",
            )
            for path in ["/dev/nvidiactl", "/dev/nvidia-uvm", "/sys/module/nvidia_uvm/initstate"]:
                self.write_file(path)
            self.install_driver(driver)

    def install_driver(self, version, **options):
        shutil.rmtree(self.driver_directory, ignore_errors=True)
        install_driver_library(self.driver_directory, version, **options)
        install_driver_library(self.driver_directory, version, "libnvidia-ml")

    def write_file(self, path, text=""):
        return write_file(self.root / path.lstrip("/"), text)

    def remove(self, *patterns):
        for path in [p for pattern in patterns for p in self.root.glob(pattern.lstrip("/"))]:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        return self

    def write_kernel_log(self, *lines):
        self.write_file(
            "/dev/kmsg", "".join(f"3,{i},{i}000,-;{line}\n" for i, line in enumerate(lines))
        )

    def make_mount_script(self, *shared_directories):
        """Returns the shell command that prepares `root` for chroot in a new mount namespace."""
        root = self.root
        directories = [
            "/usr/lib/x86_64-linux-gnu",
            "/usr/lib/aarch64-linux-gnu",
            "/usr/lib64",
            *shared_directories,
        ]
        steps = []
        for directory in [*(f for f in directories if Path(f).exists()), "/proc"]:
            (root / str(directory).lstrip("/")).mkdir(parents=True, exist_ok=True)
        for link in [name for name in ["lib", "lib64"] if not (root / name).is_symlink()]:
            (root / link).symlink_to(f"usr/{link}")
        for directory in ["proc/driver", "dev/shm", "opt/driver", "tmp"]:
            (root / directory).mkdir(parents=True, exist_ok=True)
        kernel = {"osrelease": self.kernel_release, "hostname": self.hostname}
        steps.append(["mount", "--bind", root / "proc/driver", root / "tmp/driver"])
        (root / "tmp/driver").mkdir(exist_ok=True)
        steps += [
            ["mount", "--rbind", f, f"{root}{f}"]
            for f in [*directories, "/proc"]
            if Path(f).exists()
        ]
        steps.append(["mount", "--bind", root / "tmp/driver", root / "proc/driver"])
        steps.append(
            [
                "mount",
                "--bind",
                self.write_file("/tmp/devices", "195 nvidia\n"),
                root / "proc/devices",
            ]
        )
        for name, text in kernel.items():
            steps.append(
                [
                    "mount",
                    "--bind",
                    self.write_file(f"/tmp/{name}", text + "\n"),
                    root / "proc/sys/kernel" / name,
                ]
            )
        steps.append(
            [
                "mount",
                "-t",
                "tmpfs",
                "-o",
                f"size={self.shared_memory_size}",
                "none",
                root / "dev/shm",
            ]
        )
        self.write_loader_cache()
        return " && ".join("/bin/" + shlex.join(map(str, step)) for step in steps)

    def make_command(self, *arguments):
        script = self.make_mount_script(self.shared_directory, Path(CUVET).parent)
        setpriv_command = [
            "/usr/bin/setpriv",
            "--bounding-set=-all,+sys_chroot",
            "--inh-caps=-all",
            *self.setpriv_flags,
        ]
        return ["/usr/bin/unshare", "-rm", "/bin/sh", "-c", script + ' && exec "$@"', "sh", *setpriv_command,
                "/usr/bin/unshare", f"--root={self.root}", CUVET, *map(str, arguments)]  # fmt: skip

    def write_loader_cache(self):
        """Lists /opt/compat before /opt/driver, as NVIDIA's container hook does."""
        files = [f for d in ["compat", "driver"] for f in sorted(self.root.glob(f"opt/{d}/*.so*"))]
        # The loader uses binary search and expects descending name order.
        files.sort(key=lambda file: file.name, reverse=True)
        entries, string_table = b"", b""
        for file in files:
            offset = 48 + 24 * len(files) + len(string_table)
            entries += struct.pack("<iIIIQ", 0x303, offset, offset + len(file.name) + 1, 0, 0)
            string_table += f"{file.name}\0/{file.relative_to(self.root)}\0".encode()
        header = b"glibc-ld.so.cache1.1" + struct.pack("<II20x", len(files), len(string_table))
        (self.root / "etc/ld.so.cache").write_bytes(header + entries + string_table)

    def run_cuvet(self, *arguments, **variables):
        environment = make_shell_variables({**self.variables, **variables})
        return subprocess.run(
            self.make_command(*arguments),
            env=environment,
            cwd="/",
            capture_output=True,
            text=True,
            timeout=60,
        )

    def run_check(self, *arguments, **variables):
        """Runs `cuvet check`, with --machine-only unless the first argument is a target."""
        scope_flags = (
            [] if arguments and not str(arguments[0]).startswith("-") else ["--machine-only"]
        )
        return parse_report(
            self.run_cuvet("check", *arguments, *scope_flags, "--format", "json", **variables)
        )

    def save_snapshot(self, *arguments, name="saved.json", **variables):
        result = self.run_cuvet(
            "snapshot",
            *(arguments or ["--machine-only"]),
            "-o",
            self.shared_directory / name,
            **variables,
        )
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        return self.shared_directory / name

    def save_edited_snapshot(self, edit, **variables):
        """Saves a snapshot and applies `edit`, for states that only root could create."""
        path = self.save_snapshot(**variables)
        snapshot = json.loads(path.read_text())
        edit(snapshot["machine"])
        return write_file(path, json.dumps(snapshot))


def make_wsl_machine(tmp_path):
    machine = Machine(tmp_path).remove("/dev/nvidia*", "/proc/driver/*", "/sys/*", "/opt/driver/*")
    machine.kernel_release = "5.15.146.1-microsoft-standard-WSL2"
    machine.variables |= {"TEST_VERSION": "560.94", "LD_LIBRARY_PATH": "/usr/lib/wsl/lib"}
    machine.write_file("/dev/dxg")
    for name in ["libcuda.so", "libcuda.so.1", "libnvidia-ml.so.1"]:
        shutil.copy(
            build_test_driver(name.removesuffix(".1") + ".1"),
            machine.write_file(f"/usr/lib/wsl/lib/{name}"),
        )
    return machine
