"""Finds the Debian source package of a library or header."""

import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

FIELDS = "${Package}\t${source:Package}\t${source:Version}\t${Built-Using}\n"


@dataclass(frozen=True, order=True)
class SourcePackage:
    name: str
    version: str
    copyright_file: Path


def capture_output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


@functools.cache
def list_deb_contents(deb: Path) -> set[str]:
    return set(capture_output("dpkg-deb", "--contents", deb).split())


def parse_source_package(fields: str, root: Path) -> SourcePackage:
    package, source, version, built_using = fields.splitlines()[0].split("\t")
    # cross-toolchain-base only repackages glibc; Built-Using has the glibc version.
    if source == "cross-toolchain-base":
        source = "glibc"
        version = dict(re.findall(r"(\S+) \(= (.*?)\)", built_using))[source]
    return SourcePackage(
        source, version, (root / "usr/share/doc" / package / "copyright").resolve()
    )


def find_source_package(file: Path, sysroot: Path | None) -> SourcePackage | None:
    """Returns None if no package owns `file`. `sysroot` has .deb files and their contents."""
    if sysroot and file.is_relative_to(sysroot):
        for deb in sysroot.glob("*.deb"):
            if f"./{file.relative_to(sysroot)}" in list_deb_contents(deb):
                fields = capture_output("dpkg-deb", "--show", f"--showformat={FIELDS}", deb)
                return parse_source_package(fields, sysroot)
    elif owner := capture_output("dpkg-query", "--search", file).partition(": ")[0]:
        fields = capture_output(
            "dpkg-query", "--show", f"--showformat={FIELDS}", owner.split(", ")[0]
        )
        return parse_source_package(fields, Path("/"))
    return None
