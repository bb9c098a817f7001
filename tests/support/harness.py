"""Runs cuvet as a subprocess, isolated from the host's toolkits and GPUs."""

import functools
import glob
import json
import os
import shlex
import subprocess
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
CUVET = os.environ.get("CUVET", str(REPOSITORY_ROOT / "build/release/cuvet"))
IS_SANITIZED = Path(CUVET).parent.name in ["sanitize", "threads"]
EXIT_CODES = {"ok": 0, "degraded": 0, "fails": 1, "unknown": 3}


@functools.cache
def has_user_namespaces():
    return subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode == 0


def require_user_namespaces():
    """Skips the test if user namespaces are unavailable, or fails it if CI=true."""
    if not has_user_namespaces():
        import pytest  # imported lazily, so that benchmarks do not need pytest

        if os.environ.get("CI") == "true":
            pytest.fail("user namespaces are required with CI=true, and `unshare -rm` failed")
        pytest.skip("needs user namespaces")


@functools.cache
def list_host_cuda_directories():
    directories = glob.glob("/usr/local/cuda*") + glob.glob("/opt/cuda")
    if any("0x10de" in Path(v).read_text() for v in glob.glob("/sys/bus/pci/devices/*/vendor")):
        directories += ["/sys/bus/pci/devices", "/proc/driver", "/sys/module", "/dev"]
    return sorted({os.path.realpath(directory) for directory in directories})


def isolate_command(command):
    """Wraps `command` in a mount namespace that hides the host's toolkits and GPUs, if any."""
    directories = list_host_cuda_directories()
    if not directories:
        return command
    require_user_namespaces()
    mounts = "".join(f"/bin/mount -t tmpfs none {shlex.quote(d)} && " for d in directories)
    return ["/usr/bin/unshare", "-rm", "/bin/sh", "-c", mounts + 'exec "$@"', "sh", *command]


def make_shell_variables(variables):
    return {"PATH": "/nonexistent", **{name: str(value) for name, value in variables.items()}}


def run_cuvet(*arguments, cwd="/", **variables):
    command = isolate_command([CUVET, *map(os.fsdecode, map(str, arguments))])
    return subprocess.run(
        command,
        env=make_shell_variables(variables),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=60,
    )


class Report(dict):
    @property
    def problem_rules(self):
        """The rule ids of findings more severe than a note, in report order."""
        return [f["rule"] for f in self["findings"] if f["severity"] != "note"]

    @property
    def note_rules(self):
        return [f["rule"] for f in self["findings"] if f["severity"] == "note"]

    @property
    def verdict_and_rules(self):
        return " ".join([self["verdict"], *self.problem_rules])

    @property
    def first_finding(self):
        return self["findings"][0]

    @property
    def fix_commands(self):
        return "\n".join(self.first_finding["fixes"][0]["commands"])

    def apply_fix(self, **variables):
        """Runs the first fix in bash with `variables`, and returns the resulting environment."""
        script = self.fix_commands + "\n/usr/bin/env -0"
        initial_variables = make_shell_variables(variables)
        listing = subprocess.check_output(
            ["/bin/bash", "-ec", script], env=initial_variables, text=True
        )
        return dict(item.split("=", 1) for item in listing.split("\0") if item)


def run_check(target, gpu, *flags, cwd="/", **variables):
    """Runs `cuvet check` and returns its Report. `target` and `gpu` may each be None."""
    arguments = ([target] if target else []) + (["--gpu", gpu] if gpu else [])
    return parse_report(
        run_cuvet("check", *arguments, "--format", "json", *flags, cwd=cwd, **variables)
    )


def parse_report(result):
    assert result.stderr == ""
    report = Report(json.loads(result.stdout))
    assert result.returncode == EXIT_CODES[report["verdict"]]
    for finding in report["findings"]:
        if finding["severity"] != "note":
            assert finding["evidence"] and finding["fixes"], finding
    return report


def run_inspect(path):
    result = run_cuvet("inspect", path, "--format", "json")
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)["files"][0]


def count_images(path):
    return {(row["section"], row["target"]): row["images"] for row in run_inspect(path)["code"]}


def run_explain(text, *flags):
    command = [CUVET, "explain", "--format", "json", *map(str, flags)]
    log = text.encode() if isinstance(text, str) else text
    result = subprocess.run(command, input=log, env={}, capture_output=True, timeout=60)
    result.stderr = result.stderr.decode()
    return parse_report(result)
