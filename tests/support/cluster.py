"""A real Slurm on this host, with simulated nodes. Needs root and PACKAGES.

    python3 tests/support/cluster.py [NODE=CONDITION ...] [COMMAND ...]

runs the command, or a shell, as an unprivileged user of such a cluster.
"""

import os
import pwd
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from builders import build_elf, write_file
from harness import CUVET
from machines import Machine

PACKAGES = "slurmctld slurmd slurm-client munge iproute2"
CONDITIONS = {
    "healthy": "two RTX 3090",
    "other-model": "two GTX 1080 Ti",
    "no-uvm": "nvidia-uvm is not loaded, and a user cannot load it",
    "no-gpu": "Slurm grants a GPU, but the node has none",
    "hidden-gpu": "Slurm grants a GPU, which the kernel lists but CUDA does not",
    "hangs": "a job starts, and then produces no output",
    "garbage": "a job prints invalid JSON, and its shell exits immediately with status 0",
    "noisy": "healthy, but a banner comes before a job's output",
    "stopped": "down, with no slurmd",
    "drained": "drained, with a reason",
    "full": "another user's job has allocated the whole node",
}
PROLOGS = {
    "hidden-gpu": "echo export TEST_VISIBLE=",
    "hangs": "exec sleep infinity",
    "garbage": """echo 'print {"machine": <nonsense>'; echo export LD_PRELOAD=/opt/quit.so""",
    "noisy": "echo print Welcome to the cluster",
}
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
USER = pwd.getpwnam("nobody")


def find_missing_prerequisite() -> str:
    """Returns why a cluster cannot start on this host, or an empty string."""
    if not all(shutil.which(p, path=PATH) for p in ["slurmctld", "slurmd", "srun", "munged", "ip"]):
        return f"needs the packages {PACKAGES}"
    if os.geteuid() or subprocess.run(["unshare", "-numpf", "true"]).returncode:
        return "needs root, with permission to create namespaces"
    return ""


class Cluster:
    """Nodes gpu001, gpu002, ... in the default partition `gpu`, and cpu001 in `cpu`.

    `conditions` maps nodes to CONDITIONS; other nodes are healthy. `settings` is appended to
    slurm.conf and overrides earlier lines. `shared_directory` is mounted on every node.
    `private_directory` is on none: it is the client's working directory and contains
    `cuvet_path`. The files of `machines` may be changed while the cluster runs.
    """

    def __init__(
        self, conditions: Mapping[str, str] | None = None, node_count: int = 16, settings: str = ""
    ) -> None:
        self.nodes = [f"gpu{number:03}" for number in range(1, node_count + 1)]
        self.conditions = dict.fromkeys(self.nodes, "healthy") | dict(conditions or {})
        if len(self.conditions) > node_count or set(self.conditions.values()) - set(CONDITIONS):
            raise ValueError(f"unknown node or condition in {conditions}")
        self.settings = settings
        self.machines: dict[str, Machine] = {}

    def __enter__(self) -> "Cluster":
        if reason := find_missing_prerequisite():
            raise RuntimeError(f"a cluster {reason}")
        with ExitStack() as self._stack:
            # In /tmp, because the user needs access and socket paths have a length limit.
            directory = tempfile.TemporaryDirectory(prefix="cluster", dir="/tmp")
            self.directory = Path(self._stack.enter_context(directory))
            self._create_files()
            self._start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def get_client_prefix(self, as_root: bool = False) -> list[str]:
        """Returns the prefix that runs a command as a client; run it with `environment`.

        nsenter remains the command's parent, so send signals to the process group.
        """
        user = [] if as_root else [f"--setuid={USER.pw_uid}", f"--setgid={USER.pw_gid}"]
        namespace_files = {"net": "net", "uts": "uts", "mount": "mnt", "pid": "pid_for_children"}
        namespace_flags = [
            f"--{kind}=/proc/{self._namespace_process.pid}/ns/{file}"
            for kind, file in namespace_files.items()
        ]
        return [
            "/usr/bin/nsenter",
            *namespace_flags,
            *user,
            "/usr/bin/env",
            f"--chdir={self.private_directory}",
        ]

    def run(
        self, *command: object, as_root: bool = False, **variables: object
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.get_client_prefix(as_root), *map(str, command)],
            env=self.environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def run_as_root(self, *command: object) -> str:
        result = self.run(*command, as_root=True)
        if result.returncode:
            raise RuntimeError(f"{command}: {result.stderr}")
        return result.stdout

    def list_jobs(self) -> list[str]:
        """Returns the ids of the user's pending and running jobs."""
        return self.run_as_root("squeue", "-ho%i", "-tPD,R,CF", "-u", USER.pw_name).split()

    def kill_slurmd(self, node: str) -> None:
        """Kills the slurmd of `node`. The controller is not notified and still reports it idle."""
        self.run_as_root("sh", "-c", f"kill -KILL $(cat {self._slurm_directory}/{node}.pid)")

    def wait_until(self, condition: Callable[[], object], timeout: float = 30) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                logs = [
                    f"{p.name}:\n{p.read_text()[-600:]}"
                    for p in self._slurm_directory.glob("*.log")
                ]
                raise TimeoutError("\n".join(sorted(logs)))
            time.sleep(0.1)

    def _create_files(self) -> None:
        self._slurm_directory, self.shared_directory, self.private_directory = (
            self.directory / name for name in ["slurm", "shared", "private"]
        )
        self.cuvet_path = self.private_directory / "cuvet"
        self.environment = {
            "PATH": PATH,
            "HOME": str(self.private_directory),
            "USER": USER.pw_name,
            "SLURM_CONF": str(self._slurm_directory / "slurm.conf"),
        }
        self.directory.chmod(0o755)
        for directory in [self.shared_directory, self.private_directory]:
            directory.mkdir()
            os.chown(directory, USER.pw_uid, USER.pw_gid)
        if Path(CUVET).exists():
            shutil.copy(CUVET, self.cuvet_path)
        names = [*self.nodes, "cpu001"]
        hosts = "".join(f"127.0.0.1 {name}\n" for name in ["localhost", "login", *names])
        write_file(self._slurm_directory / "hosts", hosts)
        write_file(self._slurm_directory / "munge.key", os.urandom(128)).chmod(0o600)
        write_file(self._slurm_directory / "slurm.conf", self._format_configuration())
        # cgroups are unused, but slurmd exits if it has to autodetect their version.
        write_file(self._slurm_directory / "cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        # Not the files in /dev: a faulty node lacks those, and slurmd would wait for them. They
        # must be device nodes, or jobs get no CUDA_VISIBLE_DEVICES.
        for index in range(2):
            os.mknod(self._slurm_directory / f"nvidia{index}", stat.S_IFCHR, os.makedev(195, index))
        gres = (
            f"NodeName={','.join(self.nodes)} Name=gpu File={self._slurm_directory}/nvidia[0-1]\n"
        )
        write_file(self._slurm_directory / "gres.conf", gres)
        for name in names:
            self.machines[name] = self._make_machine(name, self.conditions.get(name, "no-gpu"))

    def _format_configuration(self) -> str:
        slurm_directory = self._slurm_directory
        lines = f"""
            ClusterName=test
            SlurmctldHost=login(127.0.0.1)
            SlurmUser=root
            AuthInfo=socket={slurm_directory}/munge.socket
            StateSaveLocation={slurm_directory}/state
            SlurmctldPidFile={slurm_directory}/controller.pid
            SlurmctldLogFile={slurm_directory}/controller.log
            SlurmdPidFile={slurm_directory}/%n.pid
            SlurmdLogFile={slurm_directory}/%n.log
            SlurmdSpoolDir=/var/spool/slurmd
            SlurmdParameters=config_overrides
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            TaskProlog=/etc/task-prolog
            MpiDefault=none
            MailProg=/bin/true
            KillWait=1
            SelectType=select/cons_tres
            SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0,bf_interval=1
            GresTypes=gpu
            NodeName=DEFAULT CPUs=4 RealMemory=16000
            NodeName=cpu001 NodeAddr=127.0.0.1 Port=7000
            PartitionName=cpu Nodes=cpu001
            PartitionName=gpu Nodes={",".join(self.nodes)} Default=YES
        """.strip().splitlines()
        for port, name in enumerate(self.nodes, 7001):
            lines.append(f"NodeName={name} NodeAddr=127.0.0.1 Port={port} Gres=gpu:2")
        return "".join(f"{line.strip()}\n" for line in [*lines, *self.settings.splitlines()])

    def _make_machine(self, name: str, condition: str) -> Machine:
        if condition == "no-gpu":
            machine = Machine(self.directory, gpus=(), driver="")
        else:
            machine = Machine(
                self.directory, ["1080" if condition == "other-model" else "3090"] * 2
            )
        machine.hostname = name
        if condition == "no-uvm":
            machine.remove("/dev/nvidia-uvm", "/sys/module")
        if condition == "garbage":
            source = "#include <unistd.h>\n__attribute__((constructor)) void q(void) { _exit(0); }"
            build_elf(machine.root / "opt/quit.so", source=source)
        # The task prolog exports the variables that configure the test driver.
        prolog = [
            "#!/bin/sh",
            f"PATH={PATH}",
            *(shlex.join(["echo", f"export {k}={v}"]) for k, v in machine.variables.items()),
            '[ -z "$CUDA_VISIBLE_DEVICES" ] || echo export TEST_VISIBLE=$CUDA_VISIBLE_DEVICES | tr -d ,',
            PROLOGS.get(condition, ""),
        ]
        machine.write_file("/etc/task-prolog", "\n".join(prolog) + "\n").chmod(0o755)
        for file in ["/etc/passwd", "/etc/group"]:
            machine.write_file(file, Path(file).read_text())
        machine.write_file("/etc/hosts", (self._slurm_directory / "hosts").read_text())
        for directory in ["tmp", "var/tmp", "var/spool/slurmd"]:
            (machine.root / directory).mkdir(parents=True)
        for directory in ["tmp", "var/tmp"]:
            (machine.root / directory).chmod(0o1777)
        for directory in ["bin", "sbin"]:
            (machine.root / directory).symlink_to(f"usr/{directory}")
        for device in machine.root.glob("dev/nvidia*"):
            device.chmod(0o666)
        machine.root.chmod(0o755)
        return machine

    def _make_boot_command(self, name: str) -> str:
        machine = self.machines[name]
        system_directories = ["/usr/bin", "/usr/sbin", "/etc/alternatives", "/sys/devices/system"]
        steps = [
            f"hostname {name}",
            machine.make_mount_script(
                *system_directories, self._slurm_directory, self.shared_directory
            ),
        ]
        for device in ["/dev/null", "/dev/zero", "/dev/urandom"]:
            steps.append(f"mount --bind {device} {machine.write_file(device)}")
        steps.append(f"exec chroot {machine.root} slurmd -D -N {name}")
        return shlex.join(["unshare", "-mu", "sh", "-c", " && ".join(steps)])

    def _start(self) -> None:
        slurm_directory = self._slurm_directory
        running = [name for name in self.machines if self.conditions.get(name) != "stopped"]
        script = [
            "hostname login",
            "ip link set lo up",
            "ip address add 127.0.0.2/8 dev lo",  # with 127.0.0.1 alone, name lookups fail
            f"mount --bind {slurm_directory}/hosts /etc/hosts",
            f"munged --force --key-file={slurm_directory}/munge.key --socket={slurm_directory}/munge.socket"
            f" --pid-file={slurm_directory}/munge.pid --log-file={slurm_directory}/munge.log --seed-file={slurm_directory}/seed",
            "slurmctld",
            "until scontrol ping >/dev/null; do sleep 0.1; done",
            *(f"{self._make_boot_command(name)} >/dev/null &" for name in running),
            "echo started",
            # PID 1 blocks until its stdin closes, which happens however this process exits.
            "cat",
        ]
        with open(slurm_directory / "boot.log", "w") as log:
            namespace_process = subprocess.Popen(
                ["unshare", "-numpf", "--mount-proc", "sh", "-e"]
                + [str(write_file(slurm_directory / "boot", "\n".join(script) + "\n"))],
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self._namespace_process = self._stack.enter_context(namespace_process)
        if not namespace_process.stdout or not namespace_process.stdout.readline():
            raise RuntimeError((slurm_directory / "boot.log").read_text())

        def list_nodes(state: str) -> set[str]:
            return set(self.run_as_root("sinfo", "-hNo%N", f"--states={state}").split())

        self.wait_until(lambda: list_nodes("idle") >= set(running))
        for name, condition in self.conditions.items():
            update = ["scontrol", "update", f"NodeName={name}"]
            if condition == "stopped":
                self.run_as_root(*update, "State=DOWN", "Reason=Not responding")
            elif condition == "drained":
                self.run_as_root(*update, "State=DRAIN", "Reason=fan failure, ticket 4711")
            elif condition == "full":
                exclusive_flags = ["-w", name, "--exclusive", "--gres=gpu:2", "-o/dev/null"]
                self.run_as_root("sbatch", *exclusive_flags, "--chdir=/", "--wrap=sleep infinity")
        full_nodes = {name for name, condition in self.conditions.items() if condition == "full"}
        self.wait_until(lambda: list_nodes("allocated") >= full_nodes)


def main(arguments: list[str]) -> int:
    conditions = {}
    while arguments and "=" in arguments[0]:
        node, _, conditions[node] = arguments.pop(0).partition("=")
    with Cluster(conditions) as cluster:
        variables = cluster.environment | {"TERM": os.environ.get("TERM", "dumb")}
        return subprocess.call(
            [*cluster.get_client_prefix(), *(arguments or ["bash"])], env=variables
        )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
