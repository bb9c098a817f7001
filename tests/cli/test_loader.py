"""Compares the loader model with the system's dynamic loader."""

import os
import random
import shutil
import subprocess

import pytest

from builders import build_elf, write_file
from compiler import store_data
from harness import CUVET, IS_SANITIZED, make_shell_variables, require_user_namespaces, run_check

DIRECTORIES = "abcd"
SONAMES = [f"lib{name}.so.1" for name in "pqrs"]


def run_real_loader(program, cwd, variables):
    """Returns the loaded paths, and whether any library is missing."""
    trace = {**make_shell_variables(variables), "LD_TRACE_LOADED_OBJECTS": "1"}
    lines = subprocess.run([program], env=trace, cwd=cwd, capture_output=True, text=True).stdout
    paths = [line.split(" (0x")[0].split("=> ")[-1].strip() for line in lines.splitlines()]
    return [
        os.path.realpath(cwd / p) for p in paths if os.path.basename(p) in SONAMES
    ], "not found" in lines


def run_loader_model(program, cwd, variables):
    root = run_check(program, "A100", "--verbose", cwd=cwd, **variables)["roots"][0]
    return [os.path.realpath(e["path"]) for e in root["libraries"] if e["name"] in SONAMES], bool(
        root["missing"]
    )


def make_random_search_path(rng, root):
    templates = [
        f"{root}/{{}}",
        "$ORIGIN/../{}",
        "${{ORIGIN}}/../{}/",
        "{}",
        f"{root}/link/../{{}}",
    ]
    items = [
        rng.choice(templates).format(rng.choice(DIRECTORIES)) for _ in range(rng.randint(1, 3))
    ]
    return ":".join(items + rng.choice([[], [], [""], ["$ORIGIN"], ["/nowhere"]]))


def make_random_link_options(rng, root):
    return rng.choice(
        [
            {},
            {"rpath": make_random_search_path(rng, root)},
            {"runpath": make_random_search_path(rng, root)},
        ]
    )


def build_random_layout(rng, root):
    for directory in DIRECTORIES:
        (root / directory).mkdir()
    (root / "link").symlink_to("a")
    stubs = [build_elf(root / "stubs" / name) for name in SONAMES]
    for index, name in enumerate(SONAMES):
        for directory in rng.sample([*DIRECTORIES, "."], rng.randint(3, 4)):
            needs = [stub for stub in stubs[index + 1 :] if rng.random() < 0.5]
            # Paths under `root` miss the compiler cache, and libc is most of the link time.
            link_options = make_random_link_options(rng, root) | {"flags": ["-nostdlib"]}
            path = build_elf(root / directory / name, needs=needs, **link_options)
            if rng.random() < 0.2:  # $ORIGIN is the symlink's directory
                link_target = root / "store" / f"{directory}-{name}"
                link_target.parent.mkdir(exist_ok=True)
                path.rename(link_target)
                path.symlink_to(link_target)
            elif rng.random() < 0.1:  # another e_machine, which the loader skips
                data = bytearray(path.read_bytes())
                data[18] = 21
                path.write_bytes(data)
    needs = rng.sample(stubs, rng.randint(1, 2))
    link_options = {rng.choice(["rpath", "runpath"]): make_random_search_path(rng, root)}
    return build_elf(root / "bin/app", code="sm_80", needs=needs, kind="program", **link_options)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOADER_LAYOUTS", "40"))))
def test_model_matches_real_loader_on_random_layout(tmp_path, seed):
    rng = random.Random(seed)
    program = build_random_layout(rng, tmp_path)
    for _ in range(5):
        variables = {}
        if rng.random() < 0.7:
            variables["LD_LIBRARY_PATH"] = make_random_search_path(rng, tmp_path)
        # The sanitizer runtime aborts if a preloaded library precedes it.
        if rng.random() < 0.3 and not IS_SANITIZED:
            preload = tmp_path / rng.choice(DIRECTORIES) / SONAMES[-1]
            if preload.exists() and preload.read_bytes()[18] != 21:
                variables["LD_PRELOAD"] = preload
        expected, has_missing = run_real_loader(program, tmp_path, variables)
        actual, model_has_missing = run_loader_model(program, tmp_path, variables)
        assert model_has_missing == has_missing, variables
        assert has_missing or actual == expected, variables


def test_verbose_reports_resolution_reason_and_shadowed_files(tmp_path):
    first, second = (build_elf(tmp_path / directory / SONAMES[0]) for directory in "ab")
    app = build_elf(
        tmp_path / "app", code="sm_80", needs=[first], runpath=second.parent, kind="program"
    )
    libraries = run_check(app, "A100", "-v", LD_LIBRARY_PATH=first.parent)["roots"][0]["libraries"]
    entry = next(entry for entry in libraries if entry["name"] == SONAMES[0])
    assert (entry["path"], entry["why"], entry["hides"]) == (
        str(first),
        "LD_LIBRARY_PATH",
        [str(second)],
    )


@pytest.mark.parametrize("cache_format", ["new", "compat"])
def test_library_is_resolved_through_ld_so_cache(tmp_path, cache_format):
    require_user_namespaces()
    library = build_elf(tmp_path / "cached" / SONAMES[0])
    app = build_elf(tmp_path / "app", code="sm_80", needs=[library], kind="program")
    assert run_check(app, "A100").verdict_and_rules == "fails library-missing"

    config, cache = write_file(tmp_path / "ld.so.conf", f"{library.parent}\n"), tmp_path / "cache"
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin")
    subprocess.run(
        [ldconfig, "-X", "-i", "-c", cache_format, "-f", config, "-C", cache], check=True
    )
    script = 'mount --bind "$1" /etc/ld.so.cache && "$2" && "$3" check "$2" --gpu A100 -v'
    output = subprocess.check_output(
        ["unshare", "-rm", "sh", "-c", script, "sh", cache, app, CUVET], text=True
    )
    assert f"{SONAMES[0]}, by ld.so.cache" in output


def build_versioned_library(path, versions, hash_style="gnu"):
    script = store_data("".join(f"{v} {{ f{i}; }};" for i, v in enumerate(versions)).encode())
    flags = [f"-Wl,--version-script={script},--hash-style={hash_style}"]
    return build_elf(path, exports=[f"f{i}" for i in range(len(versions))], flags=flags)


@pytest.mark.parametrize(
    "name, versions, rule",
    [
        ("libgomp.so.1", ["GOMP_4.0", "GOMP_5.0"], "system-runtime-too-old"),
        ("libnccl.so.2", ["NCCL_1", "NCCL_2"], "library-conflict"),
    ],
)
def test_missing_symbol_version_matches_real_loader_error(tmp_path, name, versions, rule):
    old = build_versioned_library(tmp_path / "old" / name, versions[:1])
    new = build_versioned_library(tmp_path / "new" / name, versions)
    app = build_elf(
        tmp_path / "app",
        code="sm_80",
        needs=[new],
        imports=["f1"],
        runpath=new.parent,
        kind="program",
    )
    variables = {"LD_LIBRARY_PATH": str(old.parent)}
    result = subprocess.run([app], env=variables, capture_output=True, text=True)

    report = run_check(app, "A100", **variables)
    assert report.verdict_and_rules == f"fails {rule}"
    assert report.first_finding["symptoms"][0] in result.stderr
    assert subprocess.run([app], env=report.apply_fix(**variables)).returncode == 0


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
@pytest.mark.parametrize("minor", [8, 9])
def test_symbol_lookup_distinguishes_hashes_differing_in_last_bit(tmp_path, hash_style, minor):
    def build_nvjitlink(directory, minors):
        exports = [f"__nvJitLinkCreate_12_{m}" for m in minors]
        return build_elf(
            tmp_path / directory / "libnvJitLink.so.12",
            exports=exports,
            flags=[f"-Wl,--hash-style={hash_style}"],
        )

    incomplete, complete = (
        build_nvjitlink("others", set(range(10)) - {minor}),
        build_nvjitlink("full", range(10)),
    )
    app = build_elf(
        tmp_path / "app",
        needs=[complete],
        imports=[f"__nvJitLinkCreate_12_{minor}"],
        kind="program",
    )
    assert (
        run_check(app, "A100", LD_LIBRARY_PATH=incomplete.parent).verdict_and_rules
        == "fails library-conflict"
    )
    assert run_check(app, "A100", LD_LIBRARY_PATH=complete.parent).verdict_and_rules == "ok"


def test_driver_libraries_are_assumed_present(tmp_path):
    driver = build_elf(tmp_path / "gone/libcuda.so.1", exports=["cuInit"])
    app = build_elf(
        tmp_path / "app", code="sm_80", needs=[driver], imports=["cuInit"], kind="program"
    )
    assert run_check(app, "A100").verdict_and_rules == "ok"


def test_missing_library_in_sibling_directory_gets_verified_fix(tmp_path):
    runtime = build_elf(tmp_path / "it's here/libcudart.so.12", runtime="12.4")
    app = build_elf(tmp_path / "bin/app", code="sm_80", needs=[runtime], kind="program")
    report = run_check(tmp_path, "A100")
    assert report.verdict_and_rules == "fails library-missing"
    assert report.first_finding["fixes"][0]["checked"]
    assert subprocess.run([app], env=report.apply_fix()).returncode == 0
