"""Runs clang-tidy on the project's C++ sources, or on those named.

usage: run_clang_tidy.py BUILD_DIRECTORY [FILE...]

Parsing the standard library takes most of clang-tidy's time on a small file. This script therefore
concatenates the sources of each unit of the unity build into one file, and maps the reported line
numbers back. A unit cannot be passed as it is: it includes its sources, and the analyzer and
several checks examine only the main file.
"""

import bisect
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PROJECT_DIRECTORY = Path(__file__).resolve().parent.parent
INCLUDED_PATH = re.compile(r'^#include "(.*)"', re.MULTILINE)
# Nearly all of the analyzer's time goes to the few functions that exhaust its budget of path nodes.
# A run on every file lowers the budget from the default of 225,000; a run on named files keeps it.
FULL_RUN_FLAGS = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000"]


@dataclass
class TranslationUnit:
    sources: list[Path]
    flags: list[str]


def read_units(build_directory: Path) -> list[TranslationUnit]:
    """Returns the units of compile_commands.json, without generated sources."""
    units = []
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        is_unity_file = path.is_relative_to(build_directory) and path.suffix == ".cxx"
        sources = map(Path, INCLUDED_PATH.findall(path.read_text())) if is_unity_file else [path]
        arguments = shlex.split(entry["command"])
        units.append(
            TranslationUnit(
                [source for source in sources if not source.is_relative_to(build_directory)],
                arguments[1 : arguments.index("-o")],
            )
        )
    return units


def is_selected(source: Path, selected_files: list[Path]) -> bool:
    """Whether `source` is one of `selected_files`, or includes one of them directly."""
    headers = INCLUDED_PATH.findall(source.read_text())
    return any(
        path == source or any(path.match(header) for header in headers) for path in selected_files
    )


def concatenate_sources(sources: list[Path]) -> tuple[str, list[int]]:
    """Returns the joined text, and the number of lines that precede each source in it."""
    lines: list[str] = []
    line_offsets = []
    earlier_includes: set[str] = set()
    for source in sources:
        source_lines = source.read_text().splitlines()
        line_offsets.append(len(lines))
        # Otherwise readability-duplicate-include would report an include that two files share.
        lines += ["" if line in earlier_includes else line for line in source_lines]
        earlier_includes.update(line for line in source_lines if line.startswith("#include"))
    return "\n".join(lines) + "\n", line_offsets


def check_unit(unit: TranslationUnit, joined_path: Path) -> bool:
    """Prints the diagnostics of `unit`, and returns whether it has none."""
    text, line_offsets = concatenate_sources(unit.sources)
    joined_path.write_text(text)
    directories = sorted({f"-iquote{source.parent}" for source in unit.sources})
    embed_directories = [flag.replace("-iquote", "--embed-dir=") for flag in directories]
    command = ["clang-tidy-22", "--quiet", f"--config-file={PROJECT_DIRECTORY}/.clang-tidy"]
    command += [str(joined_path), "--", *unit.flags, *directories, *embed_directories]
    command += ["-Wno-deprecated-declarations"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def map_location(match: re.Match[str]) -> str:
        index = bisect.bisect_left(line_offsets, int(match[1])) - 1
        return f"{unit.sources[index]}:{int(match[1]) - line_offsets[index]}"

    if result.returncode != 0:
        print(re.sub(re.escape(str(joined_path)) + r":(\d+)", map_location, result.stdout), end="")
    return result.returncode == 0


def main() -> int:
    build_directory = Path(sys.argv[1]).resolve()
    selected_files = [Path(argument).resolve() for argument in sys.argv[2:]]
    units = read_units(build_directory)
    for unit in units:
        if selected_files:
            unit.sources = [path for path in unit.sources if is_selected(path, selected_files)]
        else:
            unit.flags += FULL_RUN_FLAGS
    # The largest units start first, so that the cores finish at about the same time.
    units = [unit for unit in units if unit.sources]
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    joined_paths = [build_directory / f"tidy_{index}.cpp" for index in range(len(units))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as executor:
        return 0 if all(list(executor.map(check_unit, units, joined_paths))) else 1


if __name__ == "__main__":
    sys.exit(main())
