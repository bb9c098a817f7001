"""`cuvet run` does not change the behaviour of the wrapped command."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import sys
import time

import pytest

from harness import CUVET

RUN = [CUVET, "run", "--"]
TIMEOUT = 30
# Prints how many SIGRTMIN arrived before SIGRTMAX. Real-time signals are queued, and never merged.
SIGNAL_COUNTER_SCRIPT = """
import signal
numbers = [signal.SIGRTMIN, signal.SIGRTMAX]
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
count = 0
while signal.sigwaitinfo(numbers).si_signo == signal.SIGRTMIN:
    count += 1
print(count)
"""


def test_merged_streams_keep_their_order(tmp_path):
    script = "for index in $(seq 200); do echo out$index; echo err$index >&2; done"
    expected = subprocess.check_output(["sh", "-c", script], stderr=subprocess.STDOUT)
    assert subprocess.check_output([*RUN, "sh", "-c", script], stderr=subprocess.STDOUT) == expected
    with open(tmp_path / "log", "wb") as log:
        subprocess.run([*RUN, "sh", "-c", script], stdout=log, stderr=log, check=True)
    assert (tmp_path / "log").read_bytes() == expected


def test_log_file_is_passed_directly_and_explained(tmp_path):
    log = tmp_path / "log"
    log.write_text("CUDA error: device-side assert triggered\n")
    script = "[ -f /dev/stdout ] && echo CUDA out of memory && exit 7"
    with open(log, "a") as file:
        assert subprocess.run([*RUN, "sh", "-c", script], stdout=file, stderr=file).returncode == 7
    assert "error[out-of-memory]" in log.read_text() and "program-bug" not in log.read_text()


def test_write_error_propagates_to_command():
    with open("/dev/full", "w") as device:
        assert subprocess.run([*RUN, "sh", "-c", "echo >&2"], stderr=device).returncode != 0


@pytest.mark.parametrize("send", [os.killpg, os.kill])
@pytest.mark.parametrize("prefix", ["", "import os; os.setpgid(0, 0)"])
def test_signal_is_delivered_once(send, prefix):
    command = [*RUN, sys.executable, "-c", prefix + SIGNAL_COUNTER_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as process:
        process.stdout.readline()
        for _ in range(3):
            send(process.pid, signal.SIGRTMIN)
        process.send_signal(signal.SIGRTMAX)
        assert process.stdout.read() == b"3\n"


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_closed_descriptor_stays_closed(tmp_path, descriptor):
    script = f"[ ! -e /proc/self/fd/{descriptor} ] && exit 7"
    result = subprocess.run([*RUN, "sh", "-c", script], preexec_fn=lambda: os.close(descriptor))
    assert result.returncode == 7


def is_locked(path, lock):
    with open(path, "w") as file:
        try:
            lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_flock_is_released_when_command_closes_it(tmp_path):
    inner = "echo ready; read line; exec 9>&-; read line"
    script = f'exec 9>lock; flock 9; exec "$@" sh -c "{inner}"'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["sh", "-c", script, "sh", *RUN], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        assert is_locked(tmp_path / "lock", fcntl.flock)
        process.stdin.write(b"\n")
        wait_until(lambda: not is_locked(tmp_path / "lock", fcntl.flock))


def test_posix_lock_is_held_while_command_runs(tmp_path):
    def take_lock():
        descriptor = os.open(tmp_path / "lock", os.O_CREAT | os.O_RDWR)
        os.set_inheritable(descriptor, True)
        fcntl.lockf(descriptor, fcntl.LOCK_EX)

    command = [*RUN, "sh", "-c", "echo ready >&2; read line"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=take_lock, close_fds=False, **pipes) as process:
        process.stderr.readline()
        assert is_locked(tmp_path / "lock", fcntl.lockf)


class Terminal:
    """An interactive bash on a pseudo-terminal."""

    def __init__(self):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            variables = {"PATH": "/usr/bin:/bin", "TERM": "xterm", "PS1": "prompt> "}
            os.execve("/bin/bash", ["bash", "--norc", "+o", "history", "-i"], variables)
        self.output = b""
        self.send("", "prompt> ")

    def send(self, keys, expected):
        os.write(self.descriptor, keys.encode())
        poller = select.poll()
        poller.register(self.descriptor, select.POLLIN)
        while expected.encode() not in self.output:
            assert poller.poll(TIMEOUT * 1000), self.output
            self.output += os.read(self.descriptor, 4096)
        self.output = self.output.split(expected.encode(), 1)[1]


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    os.close(terminal.descriptor)
    os.waitpid(terminal.pid, 0)


def test_pager_receives_keyboard_input(terminal):
    terminal.send(f"{CUVET} run -- sh -c 'seq 1000 | more; echo end$((1+1))'\n", "--More--")
    terminal.send("q", "end2")
    terminal.send("", "prompt> ")
    terminal.send("stty -a\n", " icanon ")


def test_command_can_read_terminal_through_stderr(terminal):
    terminal.send(f"{CUVET} run -- sh -c 'echo go$((1+1)); read a <&2; echo got$a'\n", "go2")
    terminal.send("7\n", "got7")


def test_unread_terminal_input_reaches_shell(terminal):
    terminal.send(f"{CUVET} run -- sh -c 'echo go$((1+1)); sleep 0.5'\n", "go2")
    terminal.send("echo next$((1+1))\n", "next2")


@pytest.mark.parametrize("script, keys", [("kill -STOP $$", ""), ("true", "\x1a")])
def test_stopped_job_resumes_with_fg(terminal, script, keys):
    terminal.send(f"{CUVET} run -- sh -c 'echo go$((1+1)); {script}; read a; echo got$a'\n", "go2")
    terminal.send(keys, "Stopped")
    terminal.send("", "prompt> ")
    terminal.send("fg\n", "read a")
    terminal.send("7\n", "got7")


def test_interactive_shell_has_job_control(terminal):
    terminal.send(f"HISTFILE= PS1=inner$((1+1)) {CUVET} run -- bash --norc -i\n", "inner2")
    terminal.send("[[ $- == *m* ]] && echo monitor$((1+1))\n", "monitor2")
