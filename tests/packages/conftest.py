import shutil

import pytest

from builders import PythonEnvironment
from harness import REPOSITORY_ROOT
from packages import NATIVE_ARCH


@pytest.fixture(scope="session", params=sorted({NATIVE_ARCH, "aarch64"}))
def arch(request):
    return request.param


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    shutil.copy(REPOSITORY_ROOT / "examples/saxpy.fatbin", directory)
    PythonEnvironment(directory / "venv").install_torch()
    return directory
