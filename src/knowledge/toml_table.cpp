#include "knowledge/toml_table.hpp"

#include "facts/parse_error.hpp"
#include "knowledge/toml.hpp"
#include "support/format.hpp"

namespace cuvet {

namespace {

toml::node_view<const toml::node> get_toml_node(const std::shared_ptr<const void>& table,
                                                std::string_view key) {
  return (*static_cast<const toml::table*>(table.get()))[key];
}

}  // namespace

// Converts the positions of toml++, whose columns count code points, to positions in the file.
class TomlTable::PositionMap {
 public:
  PositionMap(std::string_view text, SourcePosition start) : start_(start) {
    toml::source_position position{1, 0};
    for (const char c : text) {
      if (c == '\n') {
        position = {position.line + 1, 0};
      } else if ((static_cast<unsigned char>(c) & 0xc0U) == 0x80U) {
        continuation_bytes_.push_back(position);
      } else {
        ++position.column;
      }
    }
  }

  [[nodiscard]] SourcePosition convert_position(toml::source_position position) const {
    if (position.line == 0) return {};
    const uint64_t line = start_.line + position.line - 1;
    if (start_.column == 0) return {line};
    const auto find_first_from = [&](toml::source_position bound) {
      return std::ranges::lower_bound(continuation_bytes_, bound, std::less());
    };
    const auto byte_count = find_first_from(position) - find_first_from({position.line, 0});
    const uint32_t first_column = position.line == 1 ? start_.column : 1;
    return {line, first_column + position.column - 1 + static_cast<uint32_t>(byte_count)};
  }

  [[nodiscard]] SourceRange get_node_range(const toml::node& node) const {
    const SourcePosition begin = convert_position(node.source().begin);
    if (begin.column == 0 || (node.is_table() && !node.as_table()->is_inline())) {
      return {.begin = {begin.line}};
    }
    return {begin, convert_position(node.source().end)};
  }

 private:
  SourcePosition start_;
  // For each UTF-8 continuation byte, the position of its code point.
  std::vector<toml::source_position> continuation_bytes_;
};

TomlTable TomlTable::parse(std::string_view text, SourcePosition start) {
  const auto positions = std::make_shared<const PositionMap>(text, start);
  try {
    return {std::make_shared<toml::table>(toml::parse(text)), positions};
  } catch (const toml::parse_error& error) {
    throw ParseError(positions->convert_position(error.source().begin),
                     format_string("not valid TOML: {}", error.description()));
  }
}

SourceRange TomlTable::get_range() const {
  return positions_->get_node_range(*static_cast<const toml::table*>(table_.get()));
}

std::vector<SourceRange> TomlTable::get_ranges(std::string_view key) const {
  const toml::node* node = get_toml_node(table_, key).node();
  if (node == nullptr) return {};
  if (!node->is_array()) return {positions_->get_node_range(*node)};
  std::vector<SourceRange> ranges;
  for (const toml::node& item : *node->as_array()) {
    ranges.push_back(positions_->get_node_range(item));
  }
  return ranges;
}

void TomlTable::validate_keys(std::string_view allowed_keys) const {
  const auto names = split_tokens(allowed_keys);
  for (const std::string& key : get_keys()) {
    if (cuvet::contains(names, key)) continue;
    const Strings similar_keys = find_similar_names(key, Strings(names.begin(), names.end()), 1);
    throw ParseError(
        get_range().begin,
        format_string("unknown key `{}`{}", key,
                      similar_keys.empty() ? "" : "; did you mean " + similar_keys.front() + "?"));
  }
}

Strings TomlTable::get_as_strings(std::string_view key) const {
  Strings strings;
  const auto append_scalar = [&](const toml::node& node) {
    if (node.is_string()) strings.push_back(node.value_or(std::string()));
    if (node.is_integer()) strings.push_back(std::to_string(node.value_or(0)));
    if (node.is_floating_point()) {
      const std::string number_text = format_string("{}", node.value_or(0.0));
      strings.push_back(number_text.contains('.') ? number_text : number_text + ".0");
    }
  };
  const toml::node* node = get_toml_node(table_, key).node();
  if (node != nullptr) append_scalar(*node);
  if (node == nullptr || !node->is_array()) return strings;
  for (const toml::node& item : *node->as_array()) append_scalar(item);
  return strings;
}

bool TomlTable::contains(std::string_view key) const {
  return static_cast<bool>(get_toml_node(table_, key));
}
std::string TomlTable::get_string(std::string_view key) const {
  return get_toml_node(table_, key).value_or(std::string());
}
bool TomlTable::get_bool(std::string_view key) const {
  return get_toml_node(table_, key).value_or(false);
}
Strings TomlTable::get_strings(std::string_view key) const {
  Strings strings;
  if (const toml::array* array = get_toml_node(table_, key).as_array()) {
    for (const toml::node& item : *array) strings.push_back(item.value_or(std::string()));
  }
  return strings;
}

TomlTable TomlTable::get_table(std::string_view key) const {
  const toml::table* table = get_toml_node(table_, key).as_table();
  if (table == nullptr) return {std::make_shared<toml::table>(), positions_};
  return {{table_, table}, positions_};
}

std::vector<TomlTable> TomlTable::get_tables(std::string_view key) const {
  std::vector<TomlTable> items;
  if (const toml::array* array = get_toml_node(table_, key).as_array()) {
    for (const toml::node& item : *array) {
      if (item.is_table()) items.push_back(TomlTable({table_, item.as_table()}, positions_));
    }
  }
  return items;
}

Strings TomlTable::get_keys() const {
  Strings names;
  for (const auto& [key, value] : *static_cast<const toml::table*>(table_.get())) {
    names.emplace_back(key.str());
  }
  return names;
}

}  // namespace cuvet
