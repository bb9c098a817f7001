#include "support/json.hpp"

namespace cuvet {
namespace {

bool exceeds_max_json_depth(std::string_view text) {
  constexpr int k_max_depth = 100;
  int depth = 0;
  bool is_quoted = false;
  for (size_t offset = 0; offset < text.size() && depth <= k_max_depth; ++offset) {
    const char c = text[offset];
    if (c == '\\') ++offset;
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && depth > 0) --depth;
  }
  return depth > k_max_depth;
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  return nlohmann::json::parse(exceeds_max_json_depth(text) ? "" : text, nullptr, false);
}

}  // namespace cuvet
