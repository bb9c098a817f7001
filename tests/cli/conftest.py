import os
import signal

import pytest

from builders import PythonEnvironment
from machines import Machine

# Background and nohup runs ignore these signals, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in [signal.SIGHUP, signal.SIGQUIT]:
    signal.signal(number, signal.SIG_DFL)

# These modules are the slowest, or mostly wait for timeouts. Starting them first overlaps their
# waits with other tests.
FIRST_MODULES = [
    "test_fleet",
    "test_node",
    "test_live",
    "test_run",
    "test_recordings",
    "test_log_coverage",
]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Adds one worker for test_fleet, which mostly waits.

    More would starve the JIT stall tests, whose program must get a quarter of a CPU.
    """
    return len(os.sched_getaffinity(0)) + 1


def pytest_collection_modifyitems(items):
    ranks = {name: index for index, name in enumerate(FIRST_MODULES)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


@pytest.fixture
def venv(tmp_path):
    return PythonEnvironment(tmp_path / "venv")


@pytest.fixture
def conda(tmp_path):
    return PythonEnvironment(tmp_path / "conda", conda=True)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
