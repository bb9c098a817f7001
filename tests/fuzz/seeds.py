"""seeds.py TARGET DIRECTORY: writes DIRECTORY/seeds and DIRECTORY/dictionary.

Seeds come from the tests' fixtures, builders and string literals.
"""

import ast
import bz2
import gzip
import hashlib
import io
import json
import lzma
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import machines
from builders import (
    FIXTURES,
    PythonEnvironment,
    build_compiler,
    build_cudnn,
    build_elf,
    make_fatbin,
    write_file,
)
from compiler import store_data
from harness import REPOSITORY_ROOT, run_cuvet

SMALL_ELF_FLAGS = ["-nostdlib", "-s", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]
SITE_PACKAGES = "/venv/lib/python3.11/site-packages"


def to_bytes(text):
    return text if isinstance(text, bytes) else text.encode(errors="replace")


def make_bundle(files, **variables):
    """Serializes `files` and `variables` in the format that bundle.hpp describes."""
    shell = "\n".join(f"{name}={value}" for name, value in variables.items())
    return to_bytes(shell) + b"".join(
        to_bytes(f"\n@@@ {path}\n") + to_bytes(text) for path, text in files.items()
    )


def extract_test_strings(*tests):
    """Yields each string literal in `tests`, with f-string fields replaced by "1"."""
    for test in tests:
        for node in ast.walk(
            ast.parse((REPOSITORY_ROOT / f"tests/cli/test_{test}.py").read_text())
        ):
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "1" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def make_library(temp_directory, name="libk.so", **options):
    return build_elf(temp_directory / name, flags=SMALL_ELF_FLAGS, **options).read_bytes()


def make_windows_library(code):
    header = b"PE\0\0" + struct.pack("<HHIIIHH", 0x8664, 1, 0, 0, 0, 0, 0x2022)
    section = struct.pack("<8sIIII16x", b".nv_fatb", len(code), 0, len(code), 128)
    return b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + header + section + code


def generate_binaries(temp_directory):
    fixtures = [f.read_bytes() for f in sorted(FIXTURES.glob("*.*")) if f.suffix != ".tsv"]
    fixtures.append((REPOSITORY_ROOT / "examples/saxpy.fatbin").read_bytes())
    yield from fixtures
    for data in fixtures:
        yield make_library(temp_directory, sections={".rodata": data})
    code = make_fatbin("sm_80 sm_90a compute_90")
    yield from [code, make_fatbin("sm_100f", zstd=True), make_windows_library(code)]
    versions = store_data(b"V1 { global: f; }; V2 { global: g; } V1;")
    for style in ["gnu", "sysv"]:
        flags = [*SMALL_ELF_FLAGS, f"-Wl,--version-script,{versions},--hash-style={style}"]
        needed = build_elf(temp_directory / "libv.so.1", exports=["f", "g"], flags=flags)
        yield needed.read_bytes()
        yield make_library(
            temp_directory, code=code, needs=[needed], imports=["f"], runpath="$ORIGIN/$LIB"
        )
    yield make_library(temp_directory, code=fixtures[-1], runtime="12.4", rpath="/a:b")
    yield make_library(temp_directory, "libcuda.so.1", exports=[f"cuCall{i}" for i in range(300)])
    yield build_compiler(temp_directory / "ptxas", "12.4").read_bytes()
    build_cudnn(temp_directory, "9.1.0")
    yield (temp_directory / "libcudnn_graph.so.9").read_bytes()
    yield (
        machines.install_driver_library(temp_directory, "570", branches=[535]) / "libcuda.so.1"
    ).read_bytes()
    member = build_elf(temp_directory / "a_name_too_long_for_ar.o", code=code, kind="object")
    subprocess.run(["ar", "rc", temp_directory / "all.a", member], check=True)
    yield from [member.read_bytes(), (temp_directory / "all.a").read_bytes()]


def make_tar(files, tar_format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tar_format) as archive:
        for path, text in files.items():
            name, arrow, link = re.match(r"(.*?)(?: ([-=]>) (.*))?$", path).groups()
            member = tarfile.TarInfo(name)
            member.size, member.linkname = len(to_bytes(text)), link or ""
            member.type = {"->": tarfile.SYMTYPE, "=>": tarfile.LNKTYPE}.get(arrow, tarfile.REGTYPE)
            archive.addfile(member, io.BytesIO(to_bytes(text)))
        end = archive.offset + 1024
    return buffer.getvalue()[:end]


def make_zip(files, method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for path, text in files.items():
            with archive.open(path, "w", force_zip64=path.endswith(".so")) as member:
                member.write(to_bytes(text))
    return buffer.getvalue()


def compress_zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def make_squashfs(temp_directory, files, *flags):
    for path, text in files.items():
        if ">" not in path:
            write_file(temp_directory / "root" / path, text)
    image = temp_directory / "image"
    command = [
        "mksquashfs",
        temp_directory / "root",
        image,
        "-noappend",
        "-nopad",
        "-b",
        "4096",
        *flags,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return image.read_bytes()


def make_sif(squashfs):
    header = bytes(32) + b"SIF_MAGIC".ljust(56, b"\0") + struct.pack("<QQ", 1, 128).ljust(40, b"\0")
    descriptor = struct.pack("<i13xQQ172xi", 0x4004, 128 + 585, len(squashfs), 2)
    return header + descriptor.ljust(585, b"\0") + squashfs


def generate_images(system):
    layers = [
        make_tar(system),
        gzip.compress(make_tar({"opt/.wh.k.so": "", "etc/.wh..wh..opq": ""})),
    ]
    config = {"config": {"Env": ["PATH=/usr/bin"], "Cmd": ["/opt/k.so"], "WorkingDir": "/opt"}}
    blobs = {"c": json.dumps(config), "0": layers[0], "1": layers[1]}
    docker = [{"Config": "c", "Layers": ["0", "1"]}]
    yield {"manifest.json": json.dumps(docker), **blobs}
    descriptors = [{"digest": "sha256:0", "size": len(layers[0])}, {"digest": "sha256:1"}]
    blobs["m"] = json.dumps({"config": {"digest": "sha256:c"}, "layers": descriptors})
    manifest = {"digest": "sha256:m", "platform": {"os": "linux", "architecture": "amd64"}}
    index = json.dumps({"manifests": [manifest, manifest | {"annotations": {}}]})
    yield {"oci-layout": "", "index.json": index} | {f"blobs/sha256/{n}": blobs[n] for n in blobs}


def generate_archives(temp_directory):
    code = make_library(temp_directory, code="sm_80", needs=["libcudart.so.12"])
    metadata = "Name: k\nVersion: 1\nRequires-Dist: torch==2.5.1; python_version > '3'\n"
    wheel = {"k-1.dist-info/METADATA": metadata, "k-1.dist-info/RECORD": "k/k.so,,1\n"}
    wheel |= {"k/k.so": code, "k-1.data/platlib/j.py": ""}
    info = {"info/index.json": json.dumps({"name": "k", "depends": ["pytorch 2.5.1 cuda*"]})}
    conda = info | {"lib/k.so": code}
    system = {
        "etc/os-release": "ID=ubuntu\n",
        "etc/environment": 'PATH="/opt"\n',
        "etc/ld.so.conf": "/opt\n",
        ".singularity.d/env/10-docker.sh": 'export LD_LIBRARY_PATH="${A:-/opt}"\n',
        "usr/bin/sh": "",
        "usr/lib/python3/dist-packages/k-1.dist-info/METADATA": metadata,
        "opt/k.so": code,
        "lib -> usr/lib": "",
        "opt/j.so => opt/k.so": "",
    }
    for files in [wheel, conda, system, *generate_images(system)]:
        yield from [make_bundle(files), make_tar(files)]
    yield make_tar({"long/" * 30 + "k.so": code}, tarfile.GNU_FORMAT)
    yield from (
        compress(make_tar(conda))
        for compress in [gzip.compress, bz2.compress, lzma.compress, compress_zstd]
    )
    for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
        yield make_zip(wheel, method)
        yield make_zip(
            {
                "info-k.tar.zst": compress_zstd(make_tar(info)),
                "pkg-k.tar.zst": compress_zstd(make_tar(conda)),
            },
            method,
        )
    yield make_zip({"k.so": code + bytes(5 << 20)}, zipfile.ZIP_DEFLATED)
    uncompressed = make_squashfs(temp_directory, system, "-noI", "-noD", "-noF", "-noX")
    yield from [uncompressed, make_sif(uncompressed), make_squashfs(temp_directory, system)]


def generate_logs(_temp_directory):
    rows = (FIXTURES / "symptom_lines.tsv").read_text().splitlines()
    yield from (row.split("\t")[-1] for row in rows)
    texts = [text for text in extract_test_strings("explain", "log_formats") if len(text) > 30]
    yield from texts
    longest = max(texts, key=len)
    yield from [longest.encode("utf-16"), gzip.compress(longest.encode())]
    # In a large log, only the head and the tail are fully parsed.
    yield gzip.compress(("step 1\n" * 30000 + longest).encode() * 2)


def is_script(text):
    return re.search(r"(?m)^(FROM|RUN|Bootstrap|#SBATCH|#!)|export |install |module |nvcc ", text)


def generate_scripts(_temp_directory):
    sibling_files = {"/requirements.txt": "torch==2.5.1\n", "/env.sh": "export A=/a\n"}
    for text in filter(is_script, extract_test_strings("recipes", "environments", "suggest")):
        yield make_bundle({"/job.sh": text} | sibling_files)
        if "FROM" not in text:
            yield make_bundle(
                {"/Dockerfile": "FROM ubuntu:22.04\nCOPY . .\nRUN " + text} | sibling_files
            )


def generate_requirements(_temp_directory):
    for text in extract_test_strings("recipes", "suggest"):
        if not is_script(text) and re.search(r"[=<>]=|\n", text):
            yield make_bundle({"/requirements.txt": text, "/other.txt": "jax[cuda12]\n"})
    settings = 'gpus = ["A100"]\ndriver = "535"\nstrict = true\nignore = ["ptx-jit-only"]\n'
    yield make_bundle({"/cuvet.toml": settings + '[[waive]]\nfile = "*.so"\ngpus = ["T4"]\n'})
    yield make_bundle({"/pyproject.toml": "[project]\n[tool.cuvet]\n" + settings})


def generate_environments(temp_directory):
    code = make_library(temp_directory, code="sm_80", needs=["libcudart.so.12"], rpath="$ORIGIN")
    name = b"libcudart.so.12\0"
    cache = b"glibc-ld.so.cache1.1" + struct.pack("<II20xiIIIQ", 1, 20, 0x303, 73, 72, 0, 0)
    python = {
        "/venv/bin/python": make_library(temp_directory),
        "/etc/ld.so.cache": cache + b"/" + name,
        "/etc/ld.so.preload": "/a.so:/b.so # c\n",
        "/libcudart.so.12": make_library(temp_directory, "libcudart.so.12", runtime="12.4"),
    }
    venv = {
        "/venv/pyvenv.cfg": "home = /bin\ninclude-system-site-packages = true\nversion = 3.11\n"
    }
    for name, module, file, text in [
        ("torch", "torch/lib/libtorch_cuda.so", "torch/version.py", "cuda = '12.4'\n"),
        ("jaxlib", "jaxlib/xla_extension.so", "jaxlib/version.py", "__version__ = '0.4.23'\n"),
        ("tensorflow", "tensorflow/python/_pywrap_tensorflow_internal.so",
         "tensorflow/python/platform/build_info.py", "build_info = [('cuda_version', '12.2')]"),
        ("k", "../../../../src/k/k.so", "__editable__.k-2.5.1.pth", "import os\n/src\n"),
        ("k", "k/k.so", "__editable___k_2_5_1_finder.py", "MAPPING = {'k': '/src/k'}\n"),
        ("k", "k/k.so", "k-1.egg-info/top_level.txt", "k\n"),
    ]:  # fmt: skip
        info = f"{SITE_PACKAGES}/{name}-2.5.1.dist-info"
        metadata = f"Name: {name}\nVersion: 2.5.1\nRequires-Dist: torch>=2; extra == 'a'\n"
        package = {
            f"{info}/METADATA": metadata,
            f"{info}/RECORD": f'"{module}",sha256=x,{len(code)}\r\n',
            f"{SITE_PACKAGES}/{name}/__init__.py": "",
            f"{SITE_PACKAGES}/{file}": text,
            "/src/k/__init__.py": "",
            str(Path(SITE_PACKAGES, module).resolve()): code,
        }
        yield make_bundle(package | venv | python, VIRTUAL_ENV="/venv", PYTHONPATH="/src")
    conda = {
        "/venv/conda-meta/k-1-cuda_0.json": '{"depends": ["cudatoolkit >=11"], "files": ["k.so"]}',
        "/venv/conda-meta/cudatoolkit-11.8.0-0.json": "{}",
        "/venv/conda-meta/state": '{"env_vars": {"CUDA_HOME": "/venv"}}',
        "/venv/etc/conda/activate.d/a.sh": 'f() {\n A=1\n}\nexport PATH="$CONDA_PREFIX:${PATH:-}"\n',
        f"{SITE_PACKAGES}/a.pth": "..\n",
        "/venv/k.so": code,
    }
    yield make_bundle(conda | python, CONDA_PREFIX="/venv", LD_LIBRARY_PATH="/venv::.")
    pyenv = {
        "/shims/python": "#!",
        "/version": "3\n",
        "/versions/3/bin/python -> /venv/bin/python": "",
    }
    yield make_bundle(pyenv | venv | python, PATH="/shims", HOME="/")


def generate_nodes(_temp_directory):
    address, uuid = "0000:0a:00.0", machines.make_gpu_uuid(0)
    device = f"/sys/bus/pci/devices/{address}"
    bus = {
        f"{device}/vendor": "0x10de",
        f"{device}/class": "0x030200",
        f"{device}/device": "0x20b2",
    }
    driver = {
        "/proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX Open Kernel Module  535.104.05\n",
        "/proc/driver/nvidia/params": "ModifyDeviceFiles: 0\n",
        "/proc/driver/nvidia-nvswitch/devices/0": "",
        "/proc/devices": "235 nvidia-uvm\n",
        "/proc/1/comm": "nv-fabricmanage\n",
        "/proc/self/status": "CapEff:\t00000000a80425fb\nNoNewPrivs:\t1\n",
        "/proc/self/limits": "Max locked memory 65536 65536 bytes\n",
        "/dev/infiniband/uverbs0": "",
    }
    information = f"Model: A100\nGPU UUID: {uuid}\nDevice Minor: 0\nGPU Excluded: No\n"
    probe_output = {
        "/said/nvml": f"driver\t535.104.05\ngpu\t0\naddress\t0000{address}\nname\tA100\n"
        f"uuid\t{uuid}\narch\t80\nmode\t3\nprocess\t7\nmig\ninstance\tMIG-1\nuncorrected\t2\ndone\n",
        "/said/cuda": f"level\t12020\ncalling\tcuInit\ndevice\t{uuid}\t{address}\t80\tA100\ndone\n",
    }
    process = {
        "/proc/1/exe -> /app": "",
        "/proc/1/stat": "1 (a) b) S 0 1 1 0 -1 0 0 0 0 0 25 30",
        "/proc/1/maps": "0-1 r-xp 0 0:0 1 /libcuda.so.1\n",
        "/proc/1/environ": "PATH=/\0A=b\0",
        "/proc/1/cmdline": "app\0",
        "/proc/1/task/1/children": "2 3",
        "/app": make_fatbin("sm_80"),
    }
    yield make_bundle(
        bus | driver | {f"/proc/driver/nvidia/gpus/{address}/information": information}
    )
    yield make_bundle(
        bus | driver | probe_output | process, CUDA_VISIBLE_DEVICES="0,1", SLURM_JOB_ID=1
    )
    yield make_bundle(
        probe_output | {"/proc/sys/kernel/osrelease": "5.15-microsoft", "/.dockerenv": ""}
    )
    yield make_bundle(probe_output | {"/proc/device-tree/model": "NVIDIA Jetson AGX Orin\0"})
    yield make_bundle(
        bus | {"/lib/modules/6.8/modules.dep": "a/nvidia.ko:", "/usr/bin/dockerd": ""}
    )
    for code in [3, 100, 802, 803, 804, 999]:
        yield make_bundle(bus | driver | {"/said/cuda": f"failed\tcuInit\t{code}\ndone\n"})
    for text in [*extract_test_strings("node"), *generate_logs(None)]:
        if isinstance(text, str) and "NVRM:" in text:
            yield make_bundle(bus | driver | {"/said/kernel": f"3,1,1000,-;{text}\n"})


def generate_snapshots(temp_directory):
    for path in REPOSITORY_ROOT.glob("tests/recordings/*/answers.json.xz"):
        faults = json.loads(lzma.decompress(path.read_bytes()))["faults"]
        snapshots = [fault["snapshot"] for fault in faults]
        yield from (json.dumps(snapshot, separators=",:") for snapshot in snapshots)
    for target in [
        PythonEnvironment(temp_directory / "torch").install_torch(),
        PythonEnvironment(temp_directory / "jax").install_jax(),
        PythonEnvironment(temp_directory / "conda", conda=True).install_tensorflow(
            "2.15.0", "12.2", 8, "sm_70"
        ),
        build_elf(temp_directory / "app", code="sm_70 compute_70", runtime="12.4", kind="program"),
        build_compiler(temp_directory / "bin/nvcc", "11.8"),
    ]:
        software_snapshot = json.loads(run_cuvet("snapshot", target).stdout) | {
            "machine": snapshots[0]["machine"]
        }
        software_snapshot["software"]["inventory"].pop(
            "loader", None
        )  # most of the snapshot's size
        yield json.dumps(software_snapshot, separators=",:").replace(str(temp_directory), "")


def generate_grammars(_temp_directory):
    yield from (
        t for t in extract_test_strings("recipes", "visibility", "suggest") if 2 < len(t) < 80
    )
    yield from ["g08,g09,g10,r1n1-ib", "g1|gpu*|up|idle~|1024|gpu:a100:2(S:0,2),gpu|none\n" * 2]
    for directory in ["facts", "fleet", "knowledge", "resolve", "shell", "support"]:
        for path in sorted(REPOSITORY_ROOT.glob(f"tests/unit/{directory}/*.cpp")):
            yield from extract_literals(path)


def extract_literals(path):
    return re.findall(r'"((?:[^"\\\n]|\\.)*)"', path.read_text())


# Fuzz target: (seed generator, patterns of the sources whose literals form its dictionary).
TARGETS = {
    "archives": (
        generate_archives,
        "archives/* targets/oci targets/package_archives targets/image targets/artifacts",
    ),
    "binaries": (generate_binaries, "binary/*"),
    "environments": (
        generate_environments,
        "targets/python_* targets/conda_packages targets/activation*",
    ),
    "grammars": (
        generate_grammars,
        "facts/requirement shell/expansion facts/arch knowledge/gpu_name fleet/sinfo",
    ),
    "logs": (generate_logs, "logs/*"),
    "nodes": (
        generate_nodes,
        "host/* targets/process_tree live/probe_results",
    ),
    "requirements": (
        generate_requirements,
        "recipes/pip recipes/conda recipes/projects facts/requirement cli/config",
    ),
    "scripts": (generate_scripts, "recipes/* shell/*"),
    "snapshots": (generate_snapshots, "snapshot/*"),
}


def make_dictionary(sources):
    paths = [
        path
        for pattern in sources.split()
        for path in REPOSITORY_ROOT.glob(f"src/{pattern}.[ch]pp")
    ]
    tokens = {
        text for path in paths for text in extract_literals(path) if not text.endswith(".hpp")
    }
    tokens |= {"2147483647", "4294967295", "9223372036854775807", "-1"}
    printable = re.compile(r"[ -\[\]-~]{1,31}")  # ASCII with no backslash
    return "".join(f'"{text}"\n' for text in sorted(tokens) if printable.fullmatch(text))


def main(name, directory):
    generate, sources = TARGETS[name]
    write_file(directory / "dictionary", make_dictionary(sources))
    with tempfile.TemporaryDirectory() as temp_directory:
        for seed in map(to_bytes, generate(Path(temp_directory))):
            write_file(directory / "seeds" / hashlib.sha1(seed).hexdigest(), seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
