#pragma once

#include <functional>
#include <set>
#include <vector>

namespace cuvet {

// Keeps the first value for each key, preserving order. Takes O(n log n) time; repeated
// `append_unique` is quadratic.
template <typename Value, typename GetKey = std::identity>
void remove_duplicates(std::vector<Value>& values, GetKey get_key = {}) {
  if (values.size() < 2) return;
  std::set<std::remove_cvref_t<std::invoke_result_t<GetKey, const Value&>>> seen_keys;
  std::vector<Value> unique_values;
  for (Value& value : values) {
    if (seen_keys.insert(std::invoke(get_key, value)).second) {
      unique_values.push_back(std::move(value));
    }
  }
  values = std::move(unique_values);
}

}  // namespace cuvet
