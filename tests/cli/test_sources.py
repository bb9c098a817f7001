"""Source invariants that the compiler and linker do not check."""

import re
import tomllib
from collections import Counter

from harness import REPOSITORY_ROOT


def test_type_names_are_unique_across_headers():
    """A duplicate violates the ODR: the linker would keep one destructor for both types."""
    definition = re.compile(r"^(?:struct|class|enum class) (\w+)[^;\n]*\{", re.MULTILINE)
    names = Counter(
        name
        for path in REPOSITORY_ROOT.glob("src/*/*.hpp")
        for name in definition.findall(path.read_text())
    )
    assert "Version" in names
    assert [name for name, count in names.items() if count > 1] == []


def test_includes_follow_layer_order():
    architecture = (REPOSITORY_ROOT / "ARCHITECTURE.md").read_text()
    first_cells = re.findall(r"^\| (`[^|]*)", architecture, re.MULTILINE)
    layers = ["data", *re.findall(r"\w+", " ".join(first_cells))]  # "data" is generated
    for path in REPOSITORY_ROOT.glob("src/*/*pp"):
        for directory in re.findall(r'#include "(\w+)/', path.read_text()):
            assert layers.index(directory) <= layers.index(path.parent.name), (path, directory)


def list_string_literals(source):
    """Returns the string literals of the C++ `source`, excluding comments and #include paths."""
    token = re.compile(
        r"""//[^\n]*|#include[^\n]*|'(?:\\.|[^'\\])'|(R"\((?s:.*?)\)"|"(?:\\.|[^"\\])*")"""
    )
    return [literal for literal in token.findall(source) if literal]


def test_framework_names_are_not_hard_coded():
    """A decision about one framework belongs in a key of data/frameworks.toml."""
    table = tomllib.loads((REPOSITORY_ROOT / "data/frameworks.toml").read_text())
    names = {
        re.split(r"[*?]", name)[0].strip("-")
        for row in table["framework"]
        for name in (row["name"], row["module"], *row["packages"], *row.get("aliases", []))
    }
    name_pattern = re.compile(rf"(?<![a-z])(?:{'|'.join(map(re.escape, names))})(?![a-z])", re.I)
    assert name_pattern.search(*list_string_literals('f("TORCH_CUDA_ARCH_LIST");  // "a"'))
    assert [
        (path.name, literal)
        for directory in ("solver", "resolve", "search", "explain", "fixes")
        for path in (REPOSITORY_ROOT / "src" / directory).glob("*pp")
        for literal in list_string_literals(path.read_text())
        if name_pattern.search(literal)
    ] == []
