"""The types in which `schema` is written."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Namespace:
    """A set of identifiers that some keys define and others reference."""

    description: str
    enum_name: str | None = None  # the C++ enum that represents the identifiers
    allows_duplicates: bool = False
    defines_globs: bool = False  # the definitions are shell patterns
    includes: tuple[tuple[str, Namespace], ...] = ()  # other namespaces, each with a prefix


@dataclass(frozen=True)
class Format:
    description: str
    pattern: str  # must match the whole value


@dataclass(frozen=True)
class Scalar:
    python_type: type[str] | type[int] | type[float] | type[bool]
    format: Format | None = None
    choices: tuple[str, ...] = ()
    defines: Namespace | None = None
    references: Namespace | None = None
    is_token_list: bool = False  # the constraints apply to each space-separated token
    default: str = ""
    is_nullable: bool = False  # an absent key is std::nullopt, and so differs from ""

    def get_enum_name(self) -> str | None:
        namespace = self.defines or self.references
        return namespace.enum_name if namespace else None


@dataclass(frozen=True)
class Array:
    item: Scalar | Record


@dataclass(frozen=True)
class StringListMap:
    """A table with arbitrary keys, each of which has an array of strings."""


@dataclass(frozen=True, eq=False)
class Record:
    """A TOML table with fixed keys, and the C++ struct `name`. A required array cannot be empty."""

    name: str
    required: dict[str, Type] = field(default_factory=dict)
    optional: dict[str, Type] = field(default_factory=dict)
    exactly_one_of: tuple[str, ...] = ()
    cites_source: bool = False  # requires `source`, which lists keys of the file's [sources]
    is_user_extensible: bool = False  # a --catalogue file may have such rows, so C++ gets `k_keys`

    def get_types(self) -> dict[str, Type]:
        return self.required | self.optional


Type = Scalar | Array | StringListMap | Record


@dataclass(frozen=True)
class Document:
    """The files that match `glob`, and the C++ constant k_`name`.

    The arrays of several files are concatenated by top-level `order` key, then by file name.
    """

    name: str
    glob: str
    record: Record
