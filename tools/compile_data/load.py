"""Reads the TOML files, and validates their keys, types and references against the schema."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .database import Database, Location, Row
from .schema import DOCUMENTS
from .schema_types import Array, Document, Namespace, Record, Scalar, StringListMap, Type

TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "a boolean",
    list: "an array",
    dict: "a table",
}
LABEL_KEYS = ("id", "rule", "name", "package", "tool")


def format_suggestion(name: str, candidates: Iterable[str]) -> str:
    matches = difflib.get_close_matches(name, list(candidates), n=1)
    return f'; did you mean "{matches[0]}"?' if matches else ""


def make_row_location(parent: Location, name: str, table: dict[str, Any]) -> Location:
    labels = [f' "{table[key]}"' for key in LABEL_KEYS if isinstance(table.get(key), str)]
    row = name + (labels[0] if labels else "")
    return Location(parent.file, f"{parent.row}, {row}" if parent.row else row)


class Loader:
    def __init__(self) -> None:
        self.database = Database()
        self.references: list[tuple[Namespace, str, Location, str]] = []
        self.source_names: list[str] = []  # of the file being read

    def report_error(self, location: Location, key: str, message: str) -> None:
        self.database.errors.append(location.format_error(key, message))

    def check_type(self, value: Any, expected: type, location: Location, key: str) -> bool:
        # isinstance would accept a boolean as an integer.
        if type(value) is expected or (expected is float and type(value) is int):
            return True
        actual = TYPE_NAMES.get(type(value), "a date or time")
        self.report_error(location, key, f"expected {TYPE_NAMES[expected]}, found {actual}")
        return False

    def check_token(self, token: str, scalar: Scalar, location: Location, key: str) -> None:
        if scalar.format and not re.fullmatch(scalar.format.pattern, token):
            self.report_error(
                location, key, f'expected {scalar.format.description}, found "{token}"'
            )
        if scalar.choices and token not in scalar.choices:
            self.report_error(
                location, key, f'expected one of {", ".join(scalar.choices)}, found "{token}"'
            )
        if scalar.references:
            self.references.append((scalar.references, token, location, key))
        if scalar.defines:
            definitions = self.database.definitions[scalar.defines]
            if (first := definitions.get(token)) and not scalar.defines.allows_duplicates:
                self.report_error(
                    location,
                    key,
                    f'duplicate {scalar.defines.description} "{token}", '
                    f"first defined in {first.file} {first.row}".rstrip(),
                )
            definitions.setdefault(token, location)

    def check_source(self, value: Any, location: Location) -> None:
        if self.check_type(value, str, location, "source"):
            for name in value.split() or [""]:
                if name not in self.source_names:
                    self.report_error(location, "source", f'"{name}" is not a key of [sources]')

    def read_value(self, value: Any, value_type: Type, location: Location, key: str) -> Any:
        match value_type:
            case Scalar() if self.check_type(value, value_type.python_type, location, key):
                for token in value.split() if value_type.is_token_list else [str(value)]:
                    self.check_token(token, value_type, location, key)
            case Array(item_type) if self.check_type(value, list, location, key):
                return [
                    self.read_value(item, item_type, location, f"{key}[{index}]")
                    for index, item in enumerate(value)
                ]
            case StringListMap() if self.check_type(value, dict, location, key):
                for name, items in value.items():
                    self.read_value(items, Array(Scalar(str)), location, f"{key}.{name}")
            case Record() if self.check_type(value, dict, location, key):
                return self.read_row(value, value_type, make_row_location(location, key, value))
        return value

    def read_row(self, table: dict[str, Any], record: Record, location: Location) -> Row:
        row = Row(location)
        types = record.get_types()
        for key, value in table.items():
            if key in types:
                row[key] = self.read_value(value, types[key], location, key)
            elif key == "source" and record.cites_source:
                self.check_source(value, location)
            else:
                self.report_error(location, key, "unknown key" + format_suggestion(key, types))
        for key in [*record.required, *(["source"] if record.cites_source else [])]:
            if table.get(key, []) in ([], ""):
                self.report_error(location, key, "required key is missing or empty")
        if record.exactly_one_of and sum(key in table for key in record.exactly_one_of) != 1:
            keys = ", ".join(f"`{key}`" for key in record.exactly_one_of)
            self.report_error(location, "", f"expected exactly one of the keys {keys}")
        return row

    def read_file(self, path: Path, record: Record) -> tuple[int, Row]:
        """Returns the `order` key of the file at `path`, and its top-level table."""
        location = Location(str(path))
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            self.report_error(location, "", f"invalid TOML: {error}")
            return 0, Row(location)
        sources = table.pop("sources", {})
        has_valid_sources = self.check_type(sources, dict, location, "sources")
        self.source_names = list(sources) if has_valid_sources else []
        order = table.pop("order", 0)
        has_valid_order = self.check_type(order, int, location, "order")
        return order if has_valid_order else 0, self.read_row(table, record, location)

    def read_document(self, directory: Path, document: Document) -> None:
        files = [self.read_file(path, document.record) for path in directory.glob(document.glob)]
        files.sort(key=lambda file: (file[0], file[1].location.file))
        if not files:
            self.report_error(Location(str(directory / document.glob)), "", "no such file")
        if self.database.errors:
            return
        merged, *others = [row for _, row in files]
        for other in others:
            for key, rows in other.items():
                merged[key] += rows
        self.database.documents[document.name] = merged

    def check_references(self) -> None:
        definitions = self.database.definitions
        for namespace, name, location, key in self.references:
            names = list(definitions[namespace])
            for prefix, included in namespace.includes:
                names += [prefix + included_name for included_name in definitions[included]]
            if name in names or (
                namespace.defines_globs and any(fnmatchcase(name, glob) for glob in names)
            ):
                continue
            message = f'unknown {namespace.description} "{name}"{format_suggestion(name, names)}'
            self.report_error(location, key, message)


def load_database(directory: Path) -> Database:
    """Loads the tables in `directory`. The result is incomplete if it has `errors`."""
    loader = Loader()
    for path in sorted(directory.glob("*.toml")):
        if not any(path.match(document.glob) for document in DOCUMENTS):
            loader.report_error(Location(str(path)), "", "no table in schema.py has this file name")
    for document in DOCUMENTS:
        loader.read_document(directory, document)
    # An invalid definition would otherwise also be reported at each of its references.
    if not loader.database.errors:
        loader.check_references()
    return loader.database
