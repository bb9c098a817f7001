// Every field of the format gets a random value, which must survive a round trip.
// tests/cli/test_round_trips.py shows that those fields suffice to reproduce a report.

#include <gtest/gtest.h>

#include "snapshot/fields.hpp"
#include "snapshot/snapshot.hpp"
#include "tests/support/memory_tree.hpp"
#include "tests/support/seeded_random.hpp"

namespace cuvet {
namespace {

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Pair = requires(T value) { value.second; };
template <typename T>
concept Map = requires { typename T::mapped_type; };

// Often chooses the values that the writer omits: empty, false and 0.
template <typename T>
void fill_randomly(SeededRandom& random, T& value) {
  if constexpr (std::same_as<T, std::string>) {
    value = random.choose<std::string>(
        {"", "0", "null", "/a b/c", "\"\\\n\x1b", {"a\0b", 3}, "caf\xc3\xa9 \xf0\x9f\x99\x82"});
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = random.choose<T>({0, 1, std::numeric_limits<T>::max(), std::numeric_limits<T>::min()});
  } else if constexpr (std::same_as<T, ImageKind>) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): kinds with no name occur
    value = random.choose<T>({T::ptx, T::cubin, T::lto, T{64}});
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(random.next_below(snapshot_schema::get_enum_names(value).size()));
  } else if constexpr (std::same_as<T, Version> || std::same_as<T, VersionRange>) {
    value = T(random.choose<std::string>({"", "0", "450.80.02", ">=1.14,<2.1"}));
  } else if constexpr (std::same_as<T, Arch>) {
    value =
        random.choose<Arch>({{}, {86}, {90, Arch::Suffix::specific}, {120, Arch::Suffix::family}});
  } else if constexpr (std::same_as<T, ImportedSymbol>) {
    fill_randomly(random, value.name);
  } else if constexpr (Optional<T>) {
    if (random.next_below(4) != 0) fill_randomly(random, value.emplace());
  } else if constexpr (Pair<T>) {
    fill_randomly(random, value.first);
    fill_randomly(random, value.second);
  } else if constexpr (Map<T>) {
    for (size_t left = random.next_below(3); left > 0; --left) {
      std::pair<typename T::key_type, typename T::mapped_type> entry;
      fill_randomly(random, entry);
      value.insert(std::move(entry));
    }
  } else if constexpr (std::ranges::range<T>) {
    value.resize(random.next_below(3));
    for (auto& item : value) fill_randomly(random, item);
  } else {
    const auto field = [&](const char* /*key*/, auto& member) { fill_randomly(random, member); };
    snapshot_schema::visit_fields(value, field);
  }
}

// A line for each value, so that snapshots are compared without the code under test.
template <typename T>
void append_values(const T& value, const std::string& key_path, Strings& lines) {
  if constexpr (std::same_as<T, std::string>) {
    lines.push_back(key_path + " = " + value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    append_values(std::to_string(value), key_path, lines);
  } else if constexpr (std::is_enum_v<T>) {
    append_values(static_cast<int>(value), key_path, lines);
  } else if constexpr (std::same_as<T, Version> || std::same_as<T, VersionRange>) {
    append_values(value.get_text(), key_path, lines);
  } else if constexpr (std::same_as<T, Arch>) {
    append_values(value.get_label(), key_path, lines);
  } else if constexpr (std::same_as<T, ImportedSymbol>) {
    append_values(value.name, key_path, lines);
  } else if constexpr (Optional<T>) {
    append_values(value.has_value(), key_path, lines);
    if (value) append_values(*value, key_path, lines);
  } else if constexpr (Pair<T>) {
    append_values(value.first, key_path + ".first", lines);
    append_values(value.second, key_path + ".second", lines);
  } else if constexpr (std::ranges::range<T>) {
    append_values(value.size(), key_path + ".size", lines);
    for (const auto& item : value) append_values(item, key_path + "[]", lines);
  } else {
    const auto field = [&](const char* key, const auto& member) {
      append_values(member, key_path + "." + key, lines);
    };
    snapshot_schema::visit_fields(value, field);
  }
}

TEST(RandomSnapshot, RoundTripsThroughJson) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    SeededRandom random(seed);
    Snapshot written;
    fill_randomly(random, written);
    const std::string text = to_json(written);
    const Snapshot read = read_snapshot(MemoryTree{{"/saved.json", text}}, "/saved.json");
    Strings before;
    Strings after;
    append_values(written, "", before);
    append_values(read, "", after);
    for (size_t line = 0; line < before.size(); ++line) ASSERT_EQ(after.at(line), before[line]);
    ASSERT_EQ(to_json(read), text);
  }
}

}  // namespace
}  // namespace cuvet
