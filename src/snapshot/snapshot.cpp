#include "snapshot/snapshot.hpp"

#include "snapshot/fields.hpp"
#include "support/format.hpp"
#include "support/json.hpp"
#include "support/secrets.hpp"

namespace cuvet {
namespace {

using SnapshotJson = nlohmann::json;

constexpr std::string_view k_snapshot_format = "cuvet-snapshot";
constexpr int k_snapshot_schema_version = 1;

template <typename T>
concept OptionalLike = requires(T value) { value.has_value(); };
template <typename T>
concept StringKeyedMap = std::same_as<typename T::key_type, std::string>;
template <typename T>
concept SequenceLike = std::ranges::range<T> && !StringKeyedMap<T> && !std::same_as<T, std::string>;
template <typename T>
concept PairLike = requires(T value) { value.second; };
template <typename T>
concept VersionLike = std::same_as<T, Version> || std::same_as<T, VersionRange>;
// ImageKind is stored as a number, to preserve values that have no enumerator.
template <typename T>
concept JsonScalar = std::is_arithmetic_v<T> || std::same_as<T, ImageKind>;

// Fields that are empty, false or 0 are omitted, and deserialize to the same value.
template <typename T>
SnapshotJson serialize_value(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    return redact_secrets(value);
  } else if constexpr (JsonScalar<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return snapshot_schema::get_enum_names(value).at(static_cast<size_t>(value));
  } else if constexpr (VersionLike<T>) {
    return serialize_value(value.get_text());
  } else if constexpr (std::same_as<T, Arch>) {
    return value.number == 0 ? "" : value.get_label();
  } else if constexpr (std::same_as<T, ImportedSymbol>) {
    return value.name;
  } else if constexpr (OptionalLike<T>) {
    return value ? serialize_value(*value) : SnapshotJson();
  } else if constexpr (PairLike<T>) {
    return SnapshotJson::array({serialize_value(value.first), serialize_value(value.second)});
  } else if constexpr (StringKeyedMap<T>) {
    SnapshotJson object = SnapshotJson::object();
    for (const auto& [key, item] : value) object[redact_secrets(key)] = serialize_value(item);
    return object;
  } else if constexpr (SequenceLike<T>) {
    SnapshotJson array = SnapshotJson::array();
    for (const auto& item : value) array.push_back(serialize_value(item));
    return array;
  } else {
    SnapshotJson object = SnapshotJson::object();
    const auto visit_field = [&]<typename Member>(const char* key, const Member& member) {
      SnapshotJson json = serialize_value(member);
      const bool is_empty_value = OptionalLike<Member> ? json.is_null()
                                                       : json.empty() || json == SnapshotJson("") ||
                                                             json == false || json == 0;
      // An omitted record deserializes to its default member values, which may be non-empty.
      const bool has_nonempty_defaults =
          is_empty_value && json.is_object() && !serialize_value(Member()).empty();
      if (!is_empty_value || has_nonempty_defaults) object[key] = std::move(json);
    };
    snapshot_schema::visit_fields(value, visit_field);
    return object;
  }
}

void require_json_type(bool condition, std::string_view expected) {
  if (!condition) throw ReadError(format_string("expected {}", expected));
}

template <typename T>
void deserialize_value(const SnapshotJson& json, T& value);

template <typename T>
void deserialize_record(const SnapshotJson& json, T& value) {
  require_json_type(json.is_object(), "an object");
  const auto visit_field = [&]<typename Member>(const char* key, Member& member) {
    member = Member();
    try {
      if (const auto found = json.find(key); found != json.end()) deserialize_value(*found, member);
    } catch (const ReadError& error) {
      throw ReadError(format_string("{}: {}", key, error.what()));
    }
  };
  snapshot_schema::visit_fields(value, visit_field);
}

template <typename T>
void deserialize_sequence(const SnapshotJson& json, T& value) {
  require_json_type(json.is_array(), "an array");
  for (const SnapshotJson& item : json) {
    if constexpr (requires { typename T::key_type; }) {
      std::pair<typename T::key_type, typename T::mapped_type> entry;
      deserialize_value(item, entry);
      value.insert(std::move(entry));
    } else {
      deserialize_value(item, value.emplace_back());
    }
  }
}

template <typename T>
void deserialize_string(const std::string& text, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const snapshot_schema::EnumNames names = snapshot_schema::get_enum_names(value);
    require_json_type(contains(names, text), "a known enum name");
    value = static_cast<T>(std::ranges::find(names, text) - names.begin());
  } else if constexpr (std::same_as<T, Arch>) {
    value = Arch::parse(text).value_or(Arch());
  } else if constexpr (std::same_as<T, ImportedSymbol>) {
    value = {text, compute_symbol_hash(text)};
  } else {
    value = T(text);
  }
}

template <typename T>
void deserialize_value(const SnapshotJson& json, T& value) {
  if constexpr (JsonScalar<T>) {
    require_json_type(std::same_as<T, bool> ? json.is_boolean() : json.is_number_integer(),
                      "an integer or a boolean");
    value = json.get<T>();
  } else if constexpr (std::same_as<T, std::string> || std::is_enum_v<T> || VersionLike<T> ||
                       std::same_as<T, Arch> || std::same_as<T, ImportedSymbol>) {
    require_json_type(json.is_string(), "a string");
    deserialize_string(json.get<std::string>(), value);
  } else if constexpr (OptionalLike<T>) {
    deserialize_value(json, value.emplace());
  } else if constexpr (PairLike<T>) {
    require_json_type(json.is_array() && json.size() == 2, "a pair");
    deserialize_value(json[0], value.first);
    deserialize_value(json[1], value.second);
  } else if constexpr (StringKeyedMap<T>) {
    require_json_type(json.is_object(), "an object");
    for (const auto& [key, item] : json.items()) deserialize_value(item, value[key]);
  } else if constexpr (SequenceLike<T>) {
    deserialize_sequence(json, value);
  } else {
    deserialize_record(json, value);
  }
}

SnapshotJson parse_snapshot_json(const std::string& text) {
  if (trim(text).empty()) throw ReadError("file is empty");
  if (text.substr(0, 4).contains(std::string_view("\0", 1))) {
    throw ReadError(
        "file is UTF-16, as PowerShell's > writes it; save it with `cuvet snapshot -o`");
  }
  SnapshotJson json = parse_json(text);
  if (json.is_discarded()) {
    throw ReadError(trim(text).ends_with('}') ? "corrupt snapshot: invalid JSON"
                                              : "corrupt snapshot: truncated or not JSON");
  }
  return json;
}

}  // namespace

std::string to_json(const Snapshot& snapshot) {
  SnapshotJson json = serialize_value(snapshot);
  json["format"] = k_snapshot_format;
  json["schema"] = k_snapshot_schema_version;
  json["cuvet"] = CUVET_VERSION;
  return json.dump(1, '\t', true, SnapshotJson::error_handler_t::replace) + "\n";
}

bool is_snapshot(const FileTree& tree, const std::string& path) {
  if (!tree.has_type(FileType::regular, path)) return false;
  const std::string prefix = tree.read_prefix(path, 256).value_or("");
  return path.ends_with(".json") ||
         replace_all(prefix, std::string_view("\0", 1), "").contains(k_snapshot_format);
}

Snapshot read_snapshot(const FileTree& tree, const std::string& path) {
  return parse_snapshot(tree.read_text(path).value_or(""));
}

Snapshot parse_snapshot(const std::string& text) {
  const SnapshotJson json = parse_snapshot_json(text);
  const auto get_field = [&](const char* key) {
    return json.is_object() ? json.value(key, SnapshotJson()) : SnapshotJson();
  };
  if (get_field("format") != k_snapshot_format) {
    throw ReadError("not a snapshot; create one with `cuvet snapshot`");
  }
  const SnapshotJson schema = get_field("schema");
  if (schema.is_number_integer() && schema > k_snapshot_schema_version) {
    throw ReadError(format_string(
        "format version {} is from a newer cuvet, and this one supports up to {}; update cuvet",
        schema.dump(), k_snapshot_schema_version));
  }
  if (schema != k_snapshot_schema_version || !json.contains("machine")) {
    throw ReadError("corrupt snapshot: invalid `schema` or missing `machine` key");
  }
  Snapshot snapshot;
  try {
    deserialize_value(json, snapshot);
  } catch (const ReadError& error) {
    throw ReadError(format_string("corrupt snapshot: {}", error.what()));
  }
  return snapshot;
}

}  // namespace cuvet
