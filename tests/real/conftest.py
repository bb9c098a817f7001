import os
from pathlib import Path

import pytest

HOME_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CACHE = Path(os.environ.get("CUVET_REAL_CACHE", HOME_CACHE / "cuvet-real"))


@pytest.fixture
def find_installed():
    """Returns a function that finds an environment by name, or a site-packages path in it."""

    def find_path(name, pattern=None):
        if not (CACHE / name / ".complete").exists():
            pytest.skip(f"run scripts/fetch-real {name}")
        if pattern is None:
            return CACHE / name
        return max((CACHE / name).glob(f"lib/python*/site-packages/{pattern}"))

    return find_path
