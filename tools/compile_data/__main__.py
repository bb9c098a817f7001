"""Validates the TOML tables, and writes data/ids.hpp, data/tables.hpp and data/tables.cpp."""

import argparse
import sys
from pathlib import Path

from .consistency import check_consistency
from .emit_ids import format_ids_header
from .emit_tables import format_tables_header, format_tables_source
from .load import load_database


def write_if_changed(path: Path, text: str) -> None:
    """Preserves the modification time of an unchanged `path`, so that nothing is recompiled."""
    content = text.encode()
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def main() -> int:
    parser = argparse.ArgumentParser(prog="compile_data", description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()

    database = load_database(arguments.data_directory)
    # The consistency checks assume valid types and references.
    errors = database.errors or list(check_consistency(database))
    for error in errors:
        print(error, file=sys.stderr)
    if errors:
        return 1
    write_if_changed(arguments.output_directory / "data/ids.hpp", format_ids_header(database))
    write_if_changed(arguments.output_directory / "data/tables.hpp", format_tables_header())
    write_if_changed(arguments.output_directory / "data/tables.cpp", format_tables_source(database))
    return 0


if __name__ == "__main__":
    sys.exit(main())
