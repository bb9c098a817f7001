"""Runs the system C compiler through a content-addressed cache in build/test-cache.

All pytest workers and runs share the cache, and it is safe to delete.
"""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import REPOSITORY_ROOT

CACHE_DIRECTORY = REPOSITORY_ROOT / "build/test-cache"


def compute_digest(data):
    return hashlib.sha256(data).hexdigest()


def get_or_create_entry(key, create):
    """Returns the cache file for the bytes `key`. On a miss, `create(path)` must write it."""
    entry = CACHE_DIRECTORY / compute_digest(key)
    if not entry.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as temp_directory:
            output = Path(temp_directory, "output")
            create(output)
            output.replace(entry)  # atomic, so other workers never read a partial entry
    return entry


def store_data(data):
    """Returns a file that contains `data`, and whose path depends on nothing else."""
    return get_or_create_entry(b"data:" + data, lambda path: path.write_bytes(data))


@functools.cache
def get_toolchain_version():
    return subprocess.check_output(["cc", "--version"]) + os.confstr("CS_GNU_LIBC_VERSION").encode()


def run_compiler(arguments, source=""):
    """Returns the cached output file of `cc ARGUMENTS`, with `source` on standard input.

    A Path in `arguments` is keyed by its contents. A file that is named in any other way must come
    from store_data().
    """

    def create(path):
        command = ["cc", *arguments, "-o", path]
        result = subprocess.run(command, input=source, text=True, capture_output=True)
        assert result.returncode == 0, result.stderr

    keys = [compute_digest(a.read_bytes()) if isinstance(a, Path) else a for a in arguments]
    return get_or_create_entry(repr((get_toolchain_version(), keys, source)).encode(), create)


def compile_object(source, *flags):
    return run_compiler(["-c", "-fPIC", "-pipe", *flags, "-x", "c", "-"], source)


def link_objects(*arguments):
    return run_compiler(["-fno-use-linker-plugin", "-Wl,--no-as-needed", *arguments])


def copy_output(entry, path):
    """Copies, because tests modify their files and cuvet identifies files by inode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    shutil.copy(entry, path)
    return path
