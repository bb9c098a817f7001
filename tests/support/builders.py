"""Builds small ELF files and Python environments with the system C compiler."""

import json
import struct

from compiler import compile_object, copy_output, link_objects, store_data
from harness import REPOSITORY_ROOT

FIXTURES = REPOSITORY_ROOT / "tests/fixtures"
TURING_TO_HOPPER = "sm_75 sm_80 sm_86 sm_90"


def make_fatbin(targets, isa=(8, 0), size=64, zstd=False, kind=None):
    """Returns one fatbin with filler payloads for `targets`, such as "sm_80 sm_90a compute_80"."""
    entries = b""
    for target in targets.split():
        prefix, number = target.split("_")
        flags = {"a": 0x100000, "f": 0x200000}.get(number[-1], 0) | (0x8000 if zstd else 0)
        major, minor = isa if prefix == "compute" else (1, 7)
        entry_kind = kind or (1 if prefix == "compute" else 2)
        header = struct.pack("<HHIQIIHH", entry_kind, 0x101, 64, 64, 0, 0, minor, major)
        entries += header + struct.pack("<IQQQQ", int(number.rstrip("af")), 0, flags, 0, size)
        entries += b"x" * 64
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def write_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def make_section_source(name, data):
    flags, blob = "ax" if name == ".text" else "a", store_data(data)
    return f'__asm__(".pushsection {name},\\"{flags}\\"; .incbin \\"{blob}\\"; .popsection");\n'


def make_runtime_sections(version):
    """Returns the section contents by which cuvet detects a static CUDA runtime of `version`."""
    major, minor = map(int, version.split("."))
    getter = b"\xc7\x07" + struct.pack("<I", major * 1000 + minor * 10) + b"\x31\xc0\xc3"
    message = b"CUDA driver version is insufficient for CUDA runtime version\0"
    return {".text": getter + b"\x90" * 100 + getter, ".rodata": message}


def build_elf(
    path,
    *,
    code=b"",
    sections=None,
    runtime=None,
    needs=(),
    exports=(),
    imports=(),
    rpath=None,
    runpath=None,
    soname=None,
    source="",
    flags=(),
    kind="library",
):
    """Builds an ELF file at `path`. `needs` lists library paths or sonames to link against.

    `flags` are link arguments, as run_compiler() describes them.
    """
    all_sections = {**(sections or {}), **(make_runtime_sections(runtime) if runtime else {})}
    if code:
        all_sections[".nv_fatbin"] = make_fatbin(code) if isinstance(code, str) else code
    source += "".join(make_section_source(name, data) for name, data in all_sections.items())
    source += "".join(f"void {name}(void) {{}}\n" for name in exports)
    source += "".join(f"void {name}(void);\n" for name in imports)
    entry = "int main" if kind == "program" else "__attribute__((used)) static int use"
    source += entry + "(void) {" + "".join(f"{name}();" for name in imports) + "return 0;}"
    object_file = compile_object(source)
    if kind == "object":
        return copy_output(object_file, path)

    arguments = {
        "library": ["-shared", f"-Wl,-soname,{soname or path.name}"],
        "program": ["-Wl,--unresolved-symbols=ignore-in-shared-libs"],
    }[kind]
    arguments += [link_empty_library(n) if isinstance(n, str) else n for n in needs]
    if rpath is not None:
        arguments += [f"-Wl,--disable-new-dtags,-rpath,{rpath}"]
    if runpath is not None:
        arguments += [f"-Wl,--enable-new-dtags,-rpath,{runpath}"]
    return copy_output(link_objects(object_file, *arguments, *flags), path)


def link_empty_library(soname):
    return link_objects(compile_object(""), "-shared", f"-Wl,-soname,{soname}")


def compile_test_driver():
    return compile_object((REPOSITORY_ROOT / "tests/support/test_driver.c").read_text(), "-O3")


def build_compiler(path, release, kind="program"):
    banner = f"Cuda compilation tools, release {release}, V{release}.99\0"
    return build_elf(path, sections={".rodata": banner.encode()}, kind=kind)


def build_cudnn(directory, version, code=TURING_TO_HOPPER, runtime="12.4"):
    """Builds cuDNN 8 or 9 and its component libraries in `directory`."""
    major, minor, patch = map(int, version.split("."))
    components = ["ops_infer", "cnn_infer", "ops_train", "cnn_train", "adv_infer", "adv_train"]
    if major == 9:
        components = ["graph", "ops", "cnn", "adv", "heuristic"]
        components += ["engines_precompiled", "engines_runtime_compiled"]
    build_elf(directory / f"libcudnn.so.{major}", runpath="$ORIGIN")
    marker = f"const char cudnn_{components[0]}_version[] = {{{patch}, {minor}, {major}}};"
    build_elf(
        directory / f"libcudnn_{components[0]}.so.{major}",
        code=code,
        runtime=runtime,
        source=marker,
        exports=["cudnnCreate", "cudnnDestroy", "cudnnGetVersion"],
    )
    for component in components[1:]:
        build_elf(directory / f"libcudnn_{component}.so.{major}")


class PythonEnvironment:
    def __init__(self, prefix, python="3.11", conda=False):
        self.prefix = prefix
        self.site_packages = prefix / f"lib/python{python}/site-packages"
        self.site_packages.mkdir(parents=True)
        build_elf(prefix / "bin/python", kind="program", rpath="$ORIGIN/../lib" if conda else None)
        if conda:
            (prefix / "conda-meta").mkdir()
        else:
            write_file(
                prefix / "pyvenv.cfg", "home = /none/bin\ninclude-system-site-packages = false\n"
            )

    def __str__(self):
        return str(self.prefix)

    def write_dist_info(self, name, version, *directories, requires=()):
        """Writes a .dist-info whose RECORD lists the files currently in `directories`."""
        info = self.site_packages / f"{name.replace('-', '_')}-{version}.dist-info"
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
        write_file(info / "METADATA", "\n".join(lines) + "\n\nRequires-Dist: not-a-header\n")
        files = []
        for directory in (self.site_packages / directory for directory in directories):
            if directory.suffix != ".so":
                write_file(directory / "__init__.py")
            files += (
                [directory]
                if directory.is_file()
                else [f for f in directory.rglob("*") if f.is_file()]
            )
        rows = [
            f"{f.relative_to(self.site_packages)},sha256=x,{f.stat().st_size}\r\n" for f in files
        ]
        write_file(info / "RECORD", "".join(rows))

    def write_conda_record(self, name, version, build, depends=(), files=()):
        record = {"depends": list(depends), "files": list(files), "name": name}
        write_file(self.prefix / f"conda-meta/{name}-{version}-{build}.json", json.dumps(record))

    def install_nvidia_wheels(self, code=TURING_TO_HOPPER, cudnn_version="9.1.0"):
        """Installs CUDA 12 libraries. Returns their rpath; `{up}` leads to site-packages."""
        nvidia = self.site_packages / "nvidia"
        build_elf(nvidia / "cuda_runtime/lib/libcudart.so.12", runtime="12.4")
        nvjitlink = build_elf(
            nvidia / "nvjitlink/lib/libnvJitLink.so.12", exports=["__nvJitLinkCreate_12_4"]
        )
        build_elf(
            nvidia / "cusparse/lib/libcusparse.so.12",
            code=code,
            needs=[nvjitlink],
            imports=["__nvJitLinkCreate_12_4"],
            runpath="$ORIGIN/../../nvjitlink/lib",
        )
        for name in ["cublas.so.12", "cublasLt.so.12", "cufft.so.11", "cusolver.so.11"]:
            directory = name.split(".")[0].removesuffix("Lt")
            build_elf(nvidia / directory / f"lib/lib{name}", code=code)
        build_cudnn(nvidia / "cudnn/lib", cudnn_version, code)
        directories = ["cuda_runtime", "cublas", "cudnn", "cufft", "cusolver", "cusparse"]
        return ":".join(f"$ORIGIN/{{up}}/nvidia/{directory}/lib" for directory in directories)

    def install_toolkit_wheel(self, release="12.3"):
        build_compiler(self.site_packages / "nvidia/cuda_nvcc/bin/ptxas", release)
        write_file(self.site_packages / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "BC")

    def install_torch(
        self, version="2.5.1", code=TURING_TO_HOPPER, cuda="12.4", needs=(), **wheel_options
    ):
        lib = self.site_packages / "torch/lib"
        main_libraries = [build_elf(lib / "libtorch_cpu.so", exports=["_ZN3c104dataEv"])]
        if cuda:
            rpath = self.install_nvidia_wheels(**wheel_options).format(up="../..") + ":$ORIGIN"
            build_elf(lib / "libtorch_global_deps.so", needs=["libcudart.so.12"], rpath=rpath)
            nvidia = ["libcudart.so.12", "libcublas.so.12", "libcudnn.so.9", "libcusparse.so.12"]
            main_libraries += [
                build_elf(lib / "libtorch_cuda.so", code=code, needs=[*nvidia, *needs], rpath=rpath)
            ]
        build_elf(
            self.site_packages / "torch/_C.cpython-311-x86_64-linux-gnu.so",
            needs=main_libraries,
            rpath="$ORIGIN/lib",
        )
        text = f"__all__ = ['__version__', 'cuda']\n__version__ = '{version}'\n"
        write_file(
            self.site_packages / "torch/version.py", text + f"cuda: Optional[str] = {cuda!r}\n"
        )
        self.write_dist_info("torch", version, "torch", requires=["triton==3.1.0"])
        return self

    def install_jax(self, version="0.4.23", plugin_version=None):
        rpath = self.install_nvidia_wheels(cudnn_version="8.9.7").format(up="../..")
        self.install_toolkit_wheel()
        self.install_jaxlib(version)
        plugin = self.site_packages / "jax_plugins/xla_cuda12/xla_cuda_plugin.so"
        build_elf(plugin, code="sm_70 " + TURING_TO_HOPPER, rpath=rpath)
        self.write_dist_info("jax-cuda12-pjrt", plugin_version or version, "jax_plugins/xla_cuda12")
        return self

    def install_jaxlib(self, version):
        build_elf(self.site_packages / "jaxlib/xla_extension.so")
        self.write_dist_info("jaxlib", version, "jaxlib")
        return self

    def install_tensorflow(
        self, version, cuda, cudnn_major, code, module="tensorflow", **link_options
    ):
        directory = self.site_packages / module
        framework = build_elf(directory / "libtensorflow_framework.so.2", **link_options)
        entry = directory / "python/_pywrap_tensorflow_internal.so"
        build_elf(entry, code=code, needs=[framework], rpath="$ORIGIN/..")
        info = (
            f"build_info = dict([('cuda_version', '{cuda}'), ('cudnn_version', '{cudnn_major}')])"
        )
        write_file(directory / "python/platform/build_info.py", info)
        self.write_dist_info("tensorflow", version, "tensorflow", module)
        return self
