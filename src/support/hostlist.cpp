#include "support/hostlist.hpp"

#include <map>
#include <set>

#include "support/format.hpp"

namespace cuvet {
namespace {

// (digit count, digits) pairs, which sort numerically and keep 07 distinct from 7.
using NumericSuffixes = std::set<std::pair<size_t, std::string>>;

std::string format_suffix_ranges(const NumericSuffixes& suffixes) {
  Strings ranges;
  for (auto first = suffixes.begin(); first != suffixes.end();) {
    auto last = first;
    for (auto next = std::next(first);
         next != suffixes.end() &&
         next->second == format_string("{:0{}}", parse_integer(last->second) + 1, first->first);
         ++next) {
      last = next;
    }
    ranges.push_back(first == last ? first->second : first->second + "-" + last->second);
    first = std::next(last);
  }
  return join(ranges, ",");
}

}  // namespace

std::string format_hostlist(const Strings& host_names) {
  constexpr size_t k_max_digit_count = 9;
  std::map<std::string, NumericSuffixes> suffixes_by_prefix;
  std::set<std::string> parts;
  for (const std::string& name : host_names) {
    const size_t suffix_start = name.find_last_not_of("0123456789") + 1;
    const size_t digit_count = name.size() - suffix_start;
    if (digit_count == 0 || digit_count > k_max_digit_count) {
      parts.insert(name);
    } else {
      suffixes_by_prefix[name.substr(0, suffix_start)].emplace(digit_count,
                                                               name.substr(suffix_start));
    }
  }
  for (const auto& [prefix, suffixes] : suffixes_by_prefix) {
    parts.insert(prefix + (suffixes.size() == 1 ? format_suffix_ranges(suffixes)
                                                : "[" + format_suffix_ranges(suffixes) + "]"));
  }
  return join({parts.begin(), parts.end()}, ",");
}

}  // namespace cuvet
