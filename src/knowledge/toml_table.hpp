#pragma once

#include <memory>
#include <string>
#include <vector>

#include "facts/location.hpp"
#include "support/text.hpp"

namespace cuvet {

// A read-only TOML table: a whole document or a nested table, which shares ownership of the
// document. A missing key reads as empty or false. The class hides toml++, which is slow to
// compile.
class TomlTable {
 public:
  // Parses the `text` of a user's file, which begins at `start` in that file. Throws ParseError.
  static TomlTable parse(std::string_view text, SourcePosition start = {1, 1});

  [[nodiscard]] bool contains(std::string_view key) const;
  [[nodiscard]] std::string get_string(std::string_view key) const;
  [[nodiscard]] bool get_bool(std::string_view key) const;
  [[nodiscard]] Strings get_strings(std::string_view key) const;
  [[nodiscard]] TomlTable get_table(std::string_view key) const;
  [[nodiscard]] std::vector<TomlTable> get_tables(std::string_view key) const;
  [[nodiscard]] Strings get_keys() const;
  // Reads a scalar or an array of strings or numbers, and converts each value to a string.
  [[nodiscard]] Strings get_as_strings(std::string_view key) const;

  // The range of a string includes its quotes. A table that is not inline has only a line.
  [[nodiscard]] SourceRange get_range() const;
  // The range of each array item, or of a single value.
  [[nodiscard]] std::vector<SourceRange> get_ranges(std::string_view key) const;
  // Throws ParseError for a key that is not in the space-separated `allowed_keys`.
  void validate_keys(std::string_view allowed_keys) const;

  // Applies `convert` to each table of the array `key`.
  template <typename Convert>
  [[nodiscard]] auto map_tables(std::string_view key, Convert convert) const {
    std::vector<std::invoke_result_t<Convert, const TomlTable&>> values;
    for (const TomlTable& item : get_tables(key)) values.push_back(convert(item));
    return values;
  }

 private:
  class PositionMap;

  TomlTable(std::shared_ptr<const void> table, std::shared_ptr<const PositionMap> positions)
      : table_(std::move(table)), positions_(std::move(positions)) {}

  std::shared_ptr<const void> table_;
  std::shared_ptr<const PositionMap> positions_;
};

}  // namespace cuvet
