"""Generates the identifier enums, and their conversions to and from strings."""

import re

from .cpp_syntax import BANNER, format_identifier, format_string_view
from .database import Database
from .schema import ENUM_NAMESPACES

HEADER = """\
{banner}
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cuvet {{
{declarations}
}}  // namespace cuvet
"""

DECLARATION = """
// In table order.
enum class {enum_name} : uint8_t {{
{enumerators}}};
std::string_view to_string({enum_name} id);
std::optional<{enum_name}> find_{snake_name}(std::string_view name);
"""

DEFINITION = """
static constexpr std::string_view k_{snake_name}_names[] = {{
{names}}};

std::string_view to_string({enum_name} id) {{
  return k_{snake_name}_names[static_cast<size_t>(id)];
}}

std::optional<{enum_name}> find_{snake_name}(std::string_view name) {{
  for (size_t index = 0; index < std::size(k_{snake_name}_names); ++index) {{
    if (k_{snake_name}_names[index] == name) return static_cast<{enum_name}>(index);
  }}
  return std::nullopt;
}}
"""


def format_each_enum(template: str, database: Database) -> str:
    text = ""
    for namespace in ENUM_NAMESPACES:
        assert namespace.enum_name
        names = database.definitions[namespace]
        text += template.format(
            enum_name=namespace.enum_name,
            snake_name=re.sub(r"\B([A-Z])", r"_\1", namespace.enum_name).lower(),
            enumerators="".join(f"  {format_identifier(name)},\n" for name in names),
            names="".join(f"    {format_string_view(name)},\n" for name in names),
        )
    return text


def format_ids_header(database: Database) -> str:
    return HEADER.format(banner=BANNER, declarations=format_each_enum(DECLARATION, database))


def format_id_functions(database: Database) -> str:
    return format_each_enum(DEFINITION, database)
