#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace cuvet {

// A position in a text file. Both fields are 1-based, and 0 if unknown. `column` counts bytes of
// the file's text as UTF-8.
struct SourcePosition {
  uint64_t line = 0;
  uint32_t column = 0;
  auto operator<=>(const SourcePosition&) const = default;
};

struct SourceRange {
  SourcePosition begin;
  SourcePosition end;  // exclusive; unknown if only the line of `begin` is known
  auto operator<=>(const SourceRange&) const = default;
};

// What a piece of evidence is about. `to_string` gives the text that reports show.
struct Location {
  enum class Kind : uint8_t {
    label,  // anything else, such as "the kernel module" or a driver function
    file,
    variable,
    gpu,
    package,
  };

  Location() = default;
  // A string literal is a label.
  Location(const char* label) : name(label) {}  // NOLINT(*-explicit-constructor)

  // `path` is empty for a log that is the only input.
  static Location from_file(std::string path, SourceRange range = {});
  static Location from_archive_member(std::string archive, std::string path);
  static Location from_variable(std::string name);
  static Location from_gpu(std::string name);
  static Location from_package(std::string label);
  static Location from_label(std::string text);

  Kind kind = Kind::label;
  std::string name;     // the path, the name of the variable, GPU or package, or the label
  std::string archive;  // the package or image that contains the file; usually empty
  SourceRange range;
  // For a file that is not installed yet: what the recipe line at `range` would install.
  std::string installed_item;

  auto operator<=>(const Location&) const = default;
};

// "lib/a.so", "a.whl:lib/a.so", "Dockerfile:3", "line 12" or "cuBLAS 12.1 (Dockerfile:3)".
std::string to_string(const Location& location);

}  // namespace cuvet
