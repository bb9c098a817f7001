"""The loaded tables, with the location of each row for error messages."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from .schema_types import Namespace


@dataclass(frozen=True)
class Location:
    file: str
    row: str = ""  # such as `cause[0] "no-kernel-image", weights[1]`; empty at the top level

    def format_error(self, key: str, message: str) -> str:
        parts = [self.file, self.row, key and f"key `{key}`", f"error: {message}"]
        return ": ".join(filter(None, parts))


class Row(dict[str, Any]):
    """A TOML table whose nested tables are also `Row` objects."""

    def __init__(self, location: Location) -> None:
        super().__init__()
        self.location = location


@dataclass
class Database:
    documents: dict[str, Row] = field(default_factory=dict)
    # The identifiers of each namespace, in order of first definition.
    definitions: dict[Namespace, dict[str, Location]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    errors: list[str] = field(default_factory=list)
