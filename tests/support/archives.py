"""Builds test wheels, tar archives, and images (with umoci, skopeo and mksquashfs)."""

import functools
import io
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

from builders import build_elf, write_file


def run_tool(*arguments):
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


def make_tar(entries):
    """Each value is bytes, a Path, ("link", TARGET), ("hard", TARGET) or None (directory)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in entries.items():
            info, data = tarfile.TarInfo(name), b""
            info.mode = 0o755
            if content is None:
                info.type = tarfile.DIRTYPE
            elif isinstance(content, tuple):
                info.type = tarfile.SYMTYPE if content[0] == "link" else tarfile.LNKTYPE
                info.linkname = str(content[1])
            else:
                data = content.read_bytes() if isinstance(content, Path) else content
                info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def collect_files(directory, prefix=""):
    return {
        prefix + str(f.relative_to(directory)): f
        for f in sorted(directory.rglob("*"))
        if f.is_file()
    }


def make_library(name="libkernels.so", **options):
    with tempfile.TemporaryDirectory() as temp_directory:
        return build_elf(Path(temp_directory, name), **options).read_bytes()


def write_wheel(directory, name, files, version="1.0", requires=(), tag="py3-none-linux_x86_64"):
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    stem = f"{name.replace('-', '_')}-{version}"
    files = {
        **files,
        f"{stem}.dist-info/METADATA": "\n".join(lines) + "\n",
        f"{stem}.dist-info/RECORD": "".join(f"{path},,\n" for path in files),
    }
    path = write_file(directory / f"{stem}-{tag}.whl")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member_name, content in files.items():
            archive.writestr(
                member_name, content.read_bytes() if isinstance(content, Path) else content
            )
    return path


def make_system_layer():
    """Returns a layer with the C library in Debian's layout."""
    layer = {"etc/os-release": b"ID=debian\n", "usr/lib": None, "lib": ("link", "usr/lib")}
    listing = subprocess.check_output(["ldd", "/bin/true"], text=True)
    for path in [Path(token) for token in listing.split() if token.startswith("/")]:
        layer[f"usr/lib/{path.name}"] = path
    return layer


def add_layer(layout, layer):
    tar = write_file(layout.parent / "layer.tar", make_tar(layer))
    run_tool("umoci", "raw", "add-layer", "--image", f"{layout}:test", tar)


@functools.cache
def make_base_layout():
    """Returns the files of an OCI layout whose image `test` has only the system layer."""
    with tempfile.TemporaryDirectory() as temp_directory:
        layout = Path(temp_directory, "oci")
        run_tool("umoci", "init", "--layout", layout)
        run_tool("umoci", "new", "--image", f"{layout}:test")
        add_layer(layout, make_system_layer())
        return {name: path.read_bytes() for name, path in collect_files(layout).items()}


class OciImage:
    """An OCI layout with the system layer at the bottom and `layers` above it."""

    def __init__(self, directory, *layers, **variables):
        self.directory, self.layout = directory, directory / "oci"
        self.name = f"{self.layout}:test"
        for name, data in make_base_layout().items():
            write_file(self.layout / name, data)
        for layer in layers:
            add_layer(self.layout, layer)
        for name, value in variables.items():
            run_tool("umoci", "config", "--image", self.name, f"--config.env={name}={value}")

    def __str__(self):
        return str(self.layout)

    def copy(self, transport, name, *flags):
        path = self.directory / name
        run_tool(
            "skopeo", "--insecure-policy", "copy", *flags, f"oci:{self.name}", f"{transport}:{path}"
        )
        return path

    def unpack_bundle(self):
        if not (self.directory / "bundle").exists():
            run_tool(
                "umoci", "unpack", "--rootless", "--image", self.name, self.directory / "bundle"
            )
        return self.directory / "bundle"

    def make_squashfs(self, *flags):
        path = self.directory / "root.sqsh"
        run_tool("mksquashfs", self.unpack_bundle() / "rootfs", path, "-noappend", *flags)
        return path
