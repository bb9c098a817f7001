"""Generates a struct for each record of the schema, and a constant for each document."""

from typing import Any

from .cpp_syntax import BANNER, format_identifier, format_string_view
from .database import Database
from .emit_ids import format_id_functions
from .schema import DOCUMENTS
from .schema_types import Array, Record, Scalar, StringListMap, Type

HEADER = """\
{banner}
#pragma once

#include <span>

#include "data/ids.hpp"

namespace cuvet::data {{

{structs}
{declarations}
}}  // namespace cuvet::data
"""

SOURCE = """\
{banner}
#include "data/tables.hpp"

namespace cuvet {{

using namespace std::string_view_literals;
{id_functions}
namespace data {{

{arrays}
{documents}
}}  // namespace data
}}  // namespace cuvet
"""

SCALAR_TYPES = {str: "std::string_view", int: "int", float: "double", bool: "bool"}
# One entry of a `StringListMap`.
NAMED_LIST = Record("NamedList", {"name": Scalar(str), "values": Array(Scalar(str))})


def format_type(value_type: Type, is_required: bool = True) -> str:
    match value_type:
        case Scalar():
            enum_name = value_type.get_enum_name()
            name = enum_name or SCALAR_TYPES[value_type.python_type]
            is_nullable = value_type.is_nullable or (enum_name and not is_required)
            return f"std::optional<{name}>" if is_nullable else name
        case Array(item):
            return f"std::span<const {format_type(item)}>"
        case StringListMap():
            return format_type(Array(NAMED_LIST))
        case Record():
            return value_type.name


def collect_records(value_type: Type, records: list[Record]) -> None:
    """Appends the records that `value_type` uses to `records`, dependencies first."""
    if isinstance(value_type, Array):
        collect_records(value_type.item, records)
    elif isinstance(value_type, Record) and value_type not in records:
        for member_type in value_type.get_types().values():
            collect_records(member_type, records)
        records.append(value_type)


def format_struct(record: Record) -> str:
    lines = [f"struct {record.name} {{"]
    if record.is_user_extensible:
        keys = " ".join([*record.get_types(), "source"])
        lines.append(f'  static constexpr std::string_view k_keys = "{keys}";')
    for key, value_type in record.get_types().items():
        default = value_type.default if isinstance(value_type, Scalar) else ""
        initializer = f' = "{default}"' if default else "{}"
        cpp_type = format_type(value_type, key in record.required)
        lines.append(f"  {cpp_type} {format_identifier(key)}{initializer};")
    return "\n".join([*lines, "};\n"])


def format_tables_header() -> str:
    records = [NAMED_LIST]
    for document in DOCUMENTS:
        collect_records(document.record, records)
    return HEADER.format(
        banner=BANNER,
        structs="\n".join(map(format_struct, records)),
        declarations="".join(
            f"extern const {document.record.name} k_{document.name};  // {document.glob}\n"
            for document in DOCUMENTS
        ),
    )


class InitializerFormatter:
    """Formats initializers, and collects the arrays that their spans refer to."""

    def __init__(self) -> None:
        self.array_names: dict[tuple[str, str], str] = {}  # by item type and initializer

    def format_value(self, value: Any, value_type: Type) -> str:
        match value_type:
            case Scalar():
                if enum_name := value_type.get_enum_name():
                    return f"{enum_name}::{format_identifier(value)}"
                return format_string_view(value) if isinstance(value, str) else str(value).lower()
            case Array(item_type):
                return self.add_array(value, item_type) if value else "{}"
            case StringListMap():
                entries = [{"name": name, "values": value[name]} for name in sorted(value)]
                return self.format_value(entries, Array(NAMED_LIST))
            case Record():
                members = (
                    f".{format_identifier(key)} = {self.format_value(value[key], member_type)}"
                    for key, member_type in value_type.get_types().items()
                    if key in value
                )
                return "{" + ", ".join(members) + "}"

    def add_array(self, items: list[Any], item_type: Type) -> str:
        """Returns the name of the array. Equal arrays share one definition."""
        separator = ",\n    " if isinstance(item_type, Record) else ", "
        initializer = separator.join(self.format_value(item, item_type) for item in items)
        return self.array_names.setdefault(
            (format_type(item_type), initializer), f"k_array_{len(self.array_names)}"
        )


def format_tables_source(database: Database) -> str:
    formatter = InitializerFormatter()
    documents = "".join(
        f"constexpr {document.record.name} k_{document.name}"
        f"{formatter.format_value(database.documents[document.name], document.record)};\n"
        for document in DOCUMENTS
    )
    arrays = "".join(
        f"static constexpr {item_type} {name}[] = {{{initializer}}};\n"
        for (item_type, initializer), name in formatter.array_names.items()
    )
    return SOURCE.format(
        banner=BANNER,
        id_functions=format_id_functions(database),
        arrays=arrays,
        documents=documents,
    )
