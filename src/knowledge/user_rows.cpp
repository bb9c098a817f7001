#include "knowledge/user_rows.hpp"

#include "facts/parse_error.hpp"
#include "facts/version.hpp"
#include "knowledge/builds.hpp"
#include "knowledge/toml_table.hpp"
#include "support/format.hpp"
#include "support/regex.hpp"

namespace cuvet {
namespace {

[[noreturn]] void throw_row_error(const TomlTable& table, std::string_view reason) {
  throw ParseError(table.get_range().begin, std::string(reason));
}

void validate_release_row(const TomlTable& table, const data::ReleaseRow& row) {
  if (row.package.empty() || !Version(row.versions)) {
    throw_row_error(table, "a release row requires the string keys `package` and `versions`");
  }
  if (split_tokens(row.from).empty()) {
    throw_row_error(table, "`from` must be a string of index names, such as \"pypi\"");
  }
  if (!table.contains("targets")) return;
  if (!row.like && !row.cpu_only && Version(row.cuda).size() < 2) {
    throw_row_error(table, "a row with `targets` requires `cuda` as major.minor, such as \"12.8\"");
  }
  if (parse_target_images(row.targets).empty()) {
    throw_row_error(table,
                    format_string(R"(invalid `targets` "{}"; expected a list such as "80 90+PTX")",
                                  row.targets));
  }
}

class UserRowReader {
 public:
  UserRows read_document(const TomlTable& document) && {
    document.validate_keys("releases images sources");
    rows_.releases = document.map_tables(
        "releases", [&](const TomlTable& table) { return read_release_row(table); });
    rows_.images = document.map_tables(
        "images", [&](const TomlTable& table) { return read_image_row(table); });
    return std::move(rows_);
  }

 private:
  template <typename Value>
  const Value& store_value(Value value) {
    const auto stored_value = std::make_shared<const Value>(std::move(value));
    rows_.storage.push_back(stored_value);
    return *stored_value;
  }

  std::string_view read_row_string(const TomlTable& table, std::string_view key) {
    return store_value(table.get_string(key));
  }

  std::optional<std::string_view> read_nullable_row_string(const TomlTable& table,
                                                           std::string_view key) {
    return table.contains(key) ? std::optional(read_row_string(table, key)) : std::nullopt;
  }

  std::span<const std::string_view> read_row_strings(const TomlTable& table, std::string_view key) {
    const std::span<const std::string> strings = store_value(table.get_strings(key));
    return store_value(std::vector<std::string_view>(strings.begin(), strings.end()));
  }

  std::span<const data::NamedList> read_named_lists(const TomlTable& table) {
    std::vector<data::NamedList> lists;
    for (const std::string& name : table.get_keys()) {
      lists.push_back({store_value(name), read_row_strings(table, name)});
    }
    return store_value(std::move(lists));
  }

  data::ReleaseRow read_release_row(const TomlTable& table) {
    table.validate_keys(data::ReleaseRow::k_keys);
    const data::ReleaseRow defaults;
    const data::ReleaseRow row{
        .package = read_row_string(table, "package"),
        .versions = read_row_string(table, "versions"),
        .variant = read_row_string(table, "variant"),
        .from = read_nullable_row_string(table, "from").value_or(defaults.from),
        .python = read_row_string(table, "python"),
        .cuda = read_row_string(table, "cuda"),
        .cudnn = read_row_string(table, "cudnn"),
        .targets = read_row_string(table, "targets"),
        .holds = read_row_string(table, "holds"),
        .opens = read_row_string(table, "opens"),
        .requires_ = read_row_strings(table, "requires"),
        .extras = read_named_lists(table.get_table("extras")),
        .like = read_nullable_row_string(table, "like"),
        .cpu_only = table.get_bool("cpu_only"),
        .cpu = read_nullable_row_string(table, "cpu").value_or(defaults.cpu)};
    validate_release_row(table, row);
    return row;
  }

  data::ImageRow read_image_row(const TomlTable& table) {
    table.validate_keys(data::ImageRow::k_keys);
    const std::string name = table.get_string("name");
    if (name.empty() || !Regex(name).is_valid()) {
      throw_row_error(
          table,
          format_string(R"(invalid `name` "{}"; expected an image tag or an RE2 pattern)", name));
    }
    return {.name = store_value(name),
            .cuda = read_row_string(table, "cuda"),
            .cudnn = read_row_string(table, "cudnn"),
            .python = read_row_string(table, "python"),
            .os = read_row_string(table, "os"),
            .holds = read_row_string(table, "holds"),
            .packages = read_row_strings(table, "packages"),
            .framework = read_nullable_row_string(table, "framework"),
            .version = read_row_string(table, "version"),
            .targets = read_row_string(table, "targets"),
            .compat = table.get_bool("compat"),
            .conda = read_nullable_row_string(table, "conda")};
  }

  UserRows rows_;
};

}  // namespace

UserRows parse_user_rows(std::string_view text) {
  return UserRowReader().read_document(TomlTable::parse(text));
}

}  // namespace cuvet
