"""Writes the licence notices for the libraries linked into the executable."""

import argparse
import platform
import re
import shutil
from pathlib import Path
from string import Template
from urllib.parse import quote

from source_packages import SourcePackage, capture_output, find_source_package

PACKAGING_DIRECTORY = Path(__file__).resolve().parent
# NOTICES.in covers these, because the compiler may not come from a Debian package.
GCC_RUNTIME = {"libstdc++.a", "libgcc.a", "libgcc_eh.a"}
COMMON_LICENCES = Path("/usr/share/common-licenses")


def list_linked_archives(link_map: Path) -> set[Path]:
    """Returns the archives with a linked member, except cuvet's own, whose path is relative."""
    paths = map(Path, re.findall(r"^(/.*?\.a)\(", link_map.read_text(), re.M))
    return {path for path in paths if path.name not in GCC_RUNTIME}


def get_source_url(package: SourcePackage) -> str:
    version = quote(package.version, safe="+~")
    if platform.freedesktop_os_release()["ID"] == "ubuntu":
        return f"https://launchpad.net/ubuntu/+source/{package.name}/{version}"
    return f"https://snapshot.debian.org/package/{package.name}/{version}/"


def describe_revision() -> str:
    if not shutil.which("git") or not (PACKAGING_DIRECTORY.parent / ".git").exists():
        return "its source archive"
    description = capture_output(
        "git", "-C", PACKAGING_DIRECTORY, "describe", "--always", "--abbrev=40", "--dirty=, changed"
    )
    return f"commit {description.strip()}"


def copy_licences(packages: list[SourcePackage], output_directory: Path) -> None:
    output_directory.mkdir()
    for package in packages:
        text = package.copyright_file.read_text()
        (output_directory / f"{package.name}.txt").write_text(text)
        # Debian's copyright files reference the common licences instead of including them.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", text):
            if (COMMON_LICENCES / name).exists():
                shutil.copyfile(COMMON_LICENCES / name, output_directory / name)
    (output_directory / "SOURCES").write_text("".join(f"{p.name} {p.version}\n" for p in packages))


def write_notices(output_directory: Path, files: set[Path], sysroot: Path | None) -> None:
    has_dpkg = shutil.which("dpkg-query")
    package_by_file = {
        f: find_source_package(f.resolve(), sysroot) if has_dpkg else None for f in sorted(files)
    }
    packages = sorted({package for package in package_by_file.values() if package})
    lines = [f"  {p.name} {p.version}\n      {get_source_url(p)}" for p in packages]
    lines += [
        f"  {file}\n      from no Debian package: add its licence and source before redistributing"
        for file, package in package_by_file.items()
        if not package
    ]
    output_directory.mkdir(parents=True)
    shutil.copyfile(PACKAGING_DIRECTORY.parent / "LICENSE", output_directory / "LICENSE")
    copy_licences(packages, output_directory / "third-party")
    template = Template((PACKAGING_DIRECTORY / "NOTICES.in").read_text())
    text = template.substitute(
        libraries="\n".join(lines),
        revision=describe_revision(),
        system=platform.freedesktop_os_release()["PRETTY_NAME"],
    )
    (output_directory / "NOTICES").write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--link-map", type=Path, required=True)
    parser.add_argument("--headers", type=Path, nargs="+", required=True)
    parser.add_argument("--sysroot", help="directory of unpacked cross-architecture packages")
    arguments = parser.parse_args()
    write_notices(
        arguments.output_directory,
        list_linked_archives(arguments.link_map) | set(arguments.headers),
        Path(arguments.sysroot).resolve() if arguments.sysroot else None,
    )
